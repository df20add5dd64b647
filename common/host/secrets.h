// The rules that tell a secret, by the name that it is given or by how it looks. Masking too much
// makes a summary a little less clear, but masking too little leaks a key, so doubtful text is
// masked.
#pragma once

#include <array>

#include "host/text.h"

namespace vramtrace::protocol {

inline constexpr Text kMask = "***";

// Counts of the kinds of letters and digits in a text, which tell a random key from words.
struct CharacterCounts {
  static constexpr size_t kShortestWord = 3;

  explicit CharacterCounts(Text text) {
    char last = '\0';
    size_t streak = 0;
    for (const char c : text) {
      length += IsAlphanumeric(c);
      lower += IsLower(c);
      digits += IsDigit(c);
      hex += IsDigit(c) || IsOneOf(c, "abcdefABCDEF");
      changes += (IsLower(last) && IsUpper(c)) || (IsLetter(last) && IsDigit(c)) ||
                 (IsDigit(last) && IsLetter(c));
      runs += IsAlphanumeric(c) && !IsAlphanumeric(last);
      streak = IsLower(c) ? streak + 1 : 0;
      in_words += streak < kShortestWord ? 0 : streak == kShortestWord ? kShortestWord : 1;
      longest_word = std::max(longest_word, streak);
      last = c;
    }
  }

  size_t length = 0;
  size_t lower = 0;
  size_t digits = 0;
  size_t hex = 0;
  // Switches from lower to upper case, or between letter and digit. A random key has one at nearly
  // every other character, and a name has few.
  size_t changes = 0;
  size_t runs = 0;
  size_t longest_word = 0;
  size_t in_words = 0;  // Lower-case letters, kShortestWord or more in a row.
};

// Calls `test` with each run of letters and digits until it returns true.
template <typename Test>
bool AnyRun(Text text, Test test) {
  for (size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = SkipWhile(text, at, IsAlphanumeric);
    if (end > at && test(Slice(text, at, end))) return true;
  }
  return false;
}

inline bool HasKeyPrefix(Text token) {
  constexpr size_t kShortestKey = 12;
  return StartsWithAny(token,
                       {"hf_",  "sk-",  "sk_",         "pk_",    "rk_",    "ghp_",  "gho_",
                        "ghs_", "ghu_", "github_pat_", "glpat-", "xox",    "AKIA",  "ASIA",
                        "AIza", "eyJ",  "r8_",         "gsk_",   "nvapi-", "pypi-", "npm_"}) &&
         AnyRun(token, [](Text run) { return run.size() >= kShortestKey; });
}

// Whether a token without spaces looks random. The names of models and paths are made of words, so
// they do not.
inline bool LooksLikeKey(Text token) {
  const auto is_random = [](Text run) {
    const CharacterCounts it(run);
    if (it.length < 16) return it.length >= 10 && 3 * it.changes >= it.length;
    if (it.length >= 24) return true;
    const size_t most_digits = it.lower + it.digits == it.length ? 0 : 2;
    return 5 * it.in_words < 3 * it.length || 3 * it.lower < 2 * it.length ||
           4 * it.changes > it.length || it.digits > most_digits;
  };
  const CharacterCounts whole(token);
  const bool has_short_pieces = 5 * (whole.changes + whole.runs) >= 2 * whole.length;
  const bool is_jumble =
      8 * whole.changes >= whole.length && (has_short_pieces || 2 * whole.in_words < whole.length);
  return HasKeyPrefix(token) || AnyRun(token, is_random) ||
         (whole.length >= 20 && (whole.hex == whole.length || is_jumble));
}

enum class Suspicion {
  kNone,
  kSome,  // Names such as `key` and `token`, which are also ordinary words in machine learning.
  kStrong,
};

// How strongly a name suggests a secret. Its words may be separated by any punctuation, or by a
// change of case.
inline Suspicion SuspicionOf(Text name) {
  std::array<char, 96> letters{};
  size_t length = 0;
  size_t word_start = 0;
  bool is_suspect = false;
  bool is_of_a_model = false;
  const auto end_word = [&] {
    const Text word(letters.data() + word_start, length - word_start);
    word_start = length;
    is_suspect |=
        EndsWithAny(word, {"key", "token", "pass", "auth"}) ||
        IsAny(word, {"keys", "pw", "pin", "cred", "creds", "sig", "signature", "salt", "otp", "dsn",
                     "jwt", "pat", "session", "license", "cert", "psk", "sas"});
    is_of_a_model |=
        IsAny(word, {"max",  "min",   "num",       "count",      "len",    "length", "size",
                     "dim",  "ids",   "idx",       "index",      "states", "values", "mask",
                     "type", "embed", "embedding", "embeddings", "memory", "pad",    "eos",
                     "bos",  "unk",   "sep",       "cls",        "layer",  "proj"});
  };
  name = Slice(name, name.size() - std::min(name.size(), letters.size()));
  for (size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    if (!IsLetter(c) || (IsUpper(c) && at > 0 && IsLower(name[at - 1]))) end_word();
    if (IsLetter(c)) letters[length++] = static_cast<char>(c | 0x20);
  }
  end_word();
  if (HasAny({letters.data(), length},
             {"secret", "passw", "passphrase", "passcode", "pwd", "credential", "apikey",
              "apitoken", "accesskey", "accesstoken", "bearer", "cookie", "authoriz", "authent",
              "private", "webhook", "login", "mnemonic"})) {
    return Suspicion::kStrong;
  }
  return is_suspect && !is_of_a_model ? Suspicion::kSome : Suspicion::kNone;
}

inline bool SuggestsSecret(Text name) { return SuspicionOf(name) != Suspicion::kNone; }

// Whether the text names a device as PyTorch does, such as "cpu", "cuda" or "cuda:1".
inline bool IsDeviceName(Text text) {
  const size_t colon = text.find(':');
  const Text index = colon == Text::npos ? "" : Slice(text, colon + 1);
  return IsAny(Slice(text, 0, colon), {"cpu", "cuda", "hip", "meta", "mps", "xpu"}) &&
         index.size() <= 2 && AllAre(index, IsDigit);
}

}  // namespace vramtrace::protocol
