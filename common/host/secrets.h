// What marks text as a secret: the name that it goes under, or its look. Masking too much costs a
// little of a summary's sense, and too little costs a key, so each doubt is settled for the mask.
#pragma once

#include <array>

#include "host/text.h"

namespace vramtrace::protocol {

inline constexpr Text kMask = "***";

// Of letters and digits.
struct Makeup {
  static constexpr size_t kShortestWord = 3;

  explicit Makeup(Text text) {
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
  size_t changes = 0;  // Nearly every other character of a random key, and few of a name.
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

// `token` has no spaces. Names of models and paths are made of words, and pass.
inline bool LooksLikeKey(Text token) {
  const auto is_random = [](Text run) {
    const Makeup it(run);
    if (it.length < 16) return it.length >= 10 && 3 * it.changes >= it.length;
    if (it.length >= 24) return true;
    const size_t most_digits = it.lower + it.digits == it.length ? 0 : 2;
    return 5 * it.in_words < 3 * it.length || 3 * it.lower < 2 * it.length ||
           4 * it.changes > it.length || it.digits > most_digits;
  };
  const Makeup whole(token);
  const bool has_short_pieces = 5 * (whole.changes + whole.runs) >= 2 * whole.length;
  const bool is_jumble =
      8 * whole.changes >= whole.length && (has_short_pieces || 2 * whole.in_words < whole.length);
  return HasKeyPrefix(token) || AnyRun(token, is_random) ||
         (whole.length >= 20 && (whole.hex == whole.length || is_jumble));
}

enum class Suspicion {
  kNone,
  kSome,  // Such as `key` and `token`, which models use too.
  kStrong,
};

// The words of `name` may be joined by any mark, or by their case.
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

// "cpu", "cuda" or "cuda:1".
inline bool IsDeviceName(Text text) {
  const size_t colon = text.find(':');
  const Text index = colon == Text::npos ? "" : Slice(text, colon + 1);
  return IsAny(Slice(text, 0, colon), {"cpu", "cuda", "hip", "meta", "mps", "xpu"}) &&
         index.size() <= 2 && AllAre(index, IsDigit);
}

}  // namespace vramtrace::protocol
