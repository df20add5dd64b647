// Masks the secrets in a command line. No list of secret option names could be complete, so this
// keeps the words that are plainly harmless and masks the rest. Masking twice changes nothing.
#pragma once

#include <utility>

#include "host/secrets.h"

namespace vramtrace::protocol {

class CommandMasker {
 public:
  // Splits `command` at `separator`, and writes the masked words joined by spaces. If the separator
  // is a space, what was one argument may arrive as several words.
  static void Mask(Text command, char separator, TextWriter& out) {
    CommandMasker masker(separator == ' ', out);
    for (size_t at = 0, end = 0; at < command.size(); at = end + 1) {
      end = std::min(command.find(separator, at), command.size());
      if (at > 0) out.Put(" ");
      if (end > at) masker.Add(Slice(command, at, end));
    }
  }

 private:
  // The role of the next word.
  enum class Expected { kProgram, kPythonsOption, kPythonsValue, kModule, kArgument };

  // Which of the following words are masked even if they look harmless, because of the word before
  // them.
  enum class Guard { kNone, kNextWord, kFurtherWords };

  CommandMasker(bool is_split, TextWriter& out) : is_split_(is_split), out_(out) {}

  static bool IsNumber(Text word) {
    const CharacterCounts makeup(word);
    return makeup.digits > 0 && makeup.digits <= 9 && makeup.length <= makeup.digits + 1 &&
           AllAre(word, [](char c) { return IsDigit(c) || IsOneOf(c, "+-.,_eE"); });
  }

  static bool IsHarmless(Text word) {
    constexpr size_t kLongestWord = 12;
    return IsNumber(word) || (word.size() <= kLongestWord && AllAre(word, IsLower)) ||
           IsAny(word, {"True", "False", "None", "TRUE", "FALSE", "bf16", "fp8", "fp16", "fp32",
                        "int4", "int8", "bfloat16", "float16", "float32"}) ||
           IsDeviceName(word);
  }

  // Whether this looks like the name of an option, a setting or a module, and not like a key.
  static bool IsName(Text name) {
    const auto is_odd = [](Text run) {
      const CharacterCounts it(run);
      const bool mixes_case = it.lower != 0 && it.lower + it.digits != it.length;
      return it.longest_word > 20 || it.length > 32 || it.digits > 3 ||
             (it.digits != 0 && (mixes_case || it.length > 12)) ||
             it.changes > std::max<size_t>(2, it.length / 4);
    };
    return !name.empty() && !AnyRun(name, is_odd) && !LooksLikeKey(name) &&
           AllAre(name, [](char c) { return IsAlphanumeric(c) || IsOneOf(c, "_.-+~"); });
  }

  // A script's name is kept wherever it stands, since launchers such as torchrun take it among
  // their own arguments.
  static bool IsScript(Text word) {
    return EndsWithAny(word, {".py", ".ipynb", ".sh", ".jl", ".js"}) &&
           !LooksLikeKey(BaseName(word)) && AllAre(word, [](char c) {
             return IsAlphanumeric(c) || IsOneOf(c, "_.-/") || (c & 0x80);
           });
  }

  void Add(Text word) {
    const Expected expected = std::exchange(expected_, Expected::kArgument);
    const bool is_path = !Has(word, "://") && word.find('=') >= word.find('/');
    if (expected == Expected::kPythonsOption && word.front() == '-') return AddPythonsOption(word);
    if (expected == Expected::kPythonsValue) {
      expected_ = Expected::kPythonsOption;
      return out_.Put(kMask);
    }
    if (expected == Expected::kArgument || !is_path) return AddArgument(word);
    out_.Put(word);
    if (expected == Expected::kProgram &&
        StartsWithAny(BaseName(word), {"python", "Python", "pypy"})) {
      expected_ = Expected::kPythonsOption;
    }
  }

  // Python's flags take no value, so the word after them is the script.
  void AddPythonsOption(Text word) {
    const size_t end = SkipWhile(word, 1, [](char c) { return IsOneOf(c, "bBdEhiIOPqRsSuvVx"); });
    const char letter = CharAt(word, end);
    if (word.size() == 1 || !IsOneOf(letter, {"cmWX\0", 5})) return AddArgument(word);
    const Text value = Slice(word, end + 1);
    out_.Put(Slice(word, 0, end + 1));
    if (!value.empty()) out_.Put(letter == 'm' && IsName(value) ? value : kMask);
    if (letter == 'c') {
      guard_ = value.empty() ? Guard::kNextWord : Guard::kFurtherWords;
    } else if (letter == 'm') {
      if (value.empty()) expected_ = Expected::kModule;
    } else {
      expected_ =
          letter != '\0' && value.empty() ? Expected::kPythonsValue : Expected::kPythonsOption;
    }
  }

  void AddArgument(Text word) {
    const Guard guard = std::exchange(guard_, Guard::kNone);
    const size_t equals = word.find('=');
    const Text name = Slice(word, 0, equals);
    const Text value = equals == Text::npos ? "" : Slice(word, equals + 1);
    const bool is_setting = IsName(name) && !value.empty() && value.front() != '=';
    if (word == "--" || (word == "-" && guard == Guard::kNone)) return out_.Put(word);
    if (StartsWith(word, "--") ? IsName(name)
                               : is_setting && guard != Guard::kNextWord && word[0] != '-') {
      out_.Put(name);
      if (equals != Text::npos) return AddValue("=", value, SuggestsSecret(name));
      if (SuggestsSecret(name)) guard_ = Guard::kNextWord;
    } else if (word.front() == '-' && IsLetter(CharAt(word, 1)) &&
               (guard != Guard::kNextWord || word.size() == 2 || Slice(word, 2) == kMask)) {
      AddShortOption(word);
    } else if (guard != Guard::kNextWord && IsScript(word)) {
      out_.Put(word);
    } else {
      AddValue("", word, guard != Guard::kNone);
      // A word that suggests a secret hides the next one, as in `wandb login KEY`.
      if (IsHarmless(word) && guard == Guard::kNone && SuggestsSecret(word))
        guard_ = Guard::kNextWord;
    }
  }

  // What follows an option's letter may be its value, as in `-pPASSWORD`, or the rest of its name,
  // as in `-ngl`.
  void AddShortOption(Text word) {
    const bool is_all_name = word.size() <= 4 && AllAre(Slice(word, 2), IsLower);
    out_.Put(is_all_name ? word : Slice(word, 0, 2));
    if (!is_all_name) out_.Put(kMask);
    guard_ = is_all_name ? Guard::kNextWord : Guard::kFurtherWords;
  }

  void AddValue(Text before, Text value, bool is_secret) {
    out_.Put(before);
    const bool keeps = value.empty() || (!is_secret && IsHarmless(value));
    out_.Put(keeps ? value : kMask);
    // The following words may be secret too: a secret option can take several values, and a command
    // that was split at spaces can have one value in several words.
    const bool goes_on = is_split_ || (is_secret && before.empty());
    if (!keeps && goes_on) guard_ = Guard::kFurtherWords;
  }

  bool is_split_;
  TextWriter& out_;
  Expected expected_ = Expected::kProgram;
  Guard guard_ = Guard::kNone;
};

}  // namespace vramtrace::protocol
