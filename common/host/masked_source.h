// Masks the secrets in lines of Python, C or C++: string literals that belong to a secret's name or
// look like a key, and the passwords in URLs. Masking twice changes nothing.
#pragma once

#include <bitset>
#include <cstdint>

#include "host/secrets.h"

namespace vramtrace::protocol {

// It must be given consecutive lines, since a literal or a call may continue on the next line.
class SourceMasker {
 public:
  // The rest of a longer line is dropped.
  static constexpr size_t kLongestLine = 1024;

  void MaskLines(Text lines, TextWriter& out) {
    for (size_t at = 0, end = 0; at < lines.size(); at = end + 1) {
      end = std::min(lines.find('\n', at), lines.size());
      MaskLine(Slice(lines, at, end), out);
      out.Put(Slice(lines, end, end + 1));
    }
  }

 private:
  void MaskLine(Text line, TextWriter& out) {
    line_ = Slice(line, 0, kLongestLine);
    masked_.reset();
    has_comment_ = false;
    // In a notebook, magics and lines that begin with ! are shell commands, so they are read as
    // free text.
    is_in_magic_cell_ |= StartsWith(line_, "%%");
    if (is_in_magic_cell_ || (quote_ == '\0' && IsOneOf(CharAt(line_, 0), "!%"))) {
      MarkProse(0, line_.size());
    }
    for (size_t at = quote_ != '\0' ? ReadLiteral(0) : 0; at < line_.size();) at = ReadCode(at);
    if (!is_triple_) quote_ = '\0';
    if (depth_ == 0 && quote_ == '\0' && !EndsWith(line_, "\\")) EndArgument();
    for (size_t at = 0; at < line_.size(); ++at) {
      if (!masked_[at]) out.Put(Slice(line_, at, at + 1));
      if (masked_[at] && (at == 0 || !masked_[at - 1])) out.Put(kMask);
    }
  }

  static bool IsInName(char c) { return IsAlphanumeric(c) || c == '_'; }
  static bool IsInProseName(char c) { return IsInName(c) || c == '-'; }
  static bool IsSpace(char c) { return c == ' ' || c == '\t'; }

  // The bit of `guarded_` and `wholly_guarded_` for the present depth of brackets.
  uint64_t level() const { return uint64_t{1} << std::min(depth_, 63); }
  bool is_guarded() const { return (guarded_ & level()) != 0; }
  Text After(size_t at) const { return Slice(line_, SkipWhile(line_, at, IsSpace)); }

  void Mark(size_t begin, size_t end) {
    for (; begin < end; ++begin) masked_[begin] = true;
  }

  void EndArgument() { guarded_ = (guarded_ & ~level()) | (wholly_guarded_ & level()); }

  // Each Read function consumes some of the line, and returns the position after it.
  size_t ReadCode(size_t at) {
    const char c = line_[at];
    if (IsInName(c)) return ReadName(at);
    // An apostrophe also groups digits in C++, and is part of words in comments.
    const char before = CharAt(line_, at - 1);
    if (c == '"' || (c == '\'' && !IsDigit(before) && !(has_comment_ && IsLetter(before)))) {
      quote_ = c;
      is_triple_ = CharAt(line_, at + 1) == c && CharAt(line_, at + 2) == c;
      return ReadLiteral(at + (is_triple_ ? 3 : 1));
    }
    if (IsOneOf(c, "([{")) {
      const bool inherits = is_guarded();
      ++depth_;
      wholly_guarded_ = inherits ? wholly_guarded_ | level() : wholly_guarded_ & ~level();
      EndArgument();
    } else if (IsOneOf(c, ")]}")) {
      depth_ = std::max(depth_ - 1, 0);
    } else if (c == ';' || (c == ',' && depth_ > 0)) {
      EndArgument();
    } else if (c == '#' || (c == '/' && IsOneOf(CharAt(line_, at + 1), "/*"))) {
      // A comment is scanned as free text and then as code too, since in Python `//` is a division.
      MarkProse(at, line_.size());
      has_comment_ |= c == '#';
    }
    return at + 1;
  }

  // After a name that suggests a secret, every literal is masked up to the end of that argument or
  // statement.
  size_t ReadName(size_t begin) {
    const size_t end = SkipWhile(line_, begin, IsInName);
    const Text name = Slice(line_, begin, end);
    const Text next = After(end);
    const Suspicion suspicion = SuspicionOf(name);
    if (suspicion == Suspicion::kStrong ||
        (suspicion == Suspicion::kSome &&
         StartsWithAny(next, {"=", ":", "(", "{", "!=", "+=", "[]"}))) {
      guarded_ |= level();
    }
    if (HasKeyPrefix(name) && LooksLikeKey(Slice(name, name.find('_') + 1))) Mark(begin, end);
    return end;
  }

  size_t ReadLiteral(size_t begin) {
    const std::array<char, 3> quotes = {quote_, quote_, quote_};
    const Text closing(quotes.data(), is_triple_ ? 3 : 1);
    size_t end = begin;
    while (end < line_.size() && !StartsWith(Slice(line_, end), closing)) {
      end = std::min(end + (line_[end] == '\\' ? 2 : 1), line_.size());
    }
    const Text text = Slice(line_, begin, end);
    if (is_guarded() && !IsDeviceName(text)) Mark(begin, end);
    MarkProse(begin, end);
    if (end == line_.size()) return end;
    quote_ = '\0';
    is_triple_ = false;
    end += closing.size();
    if (text == "-p" || (AllAre(text, IsInProseName) && SuggestsSecret(text)))
      GuardAfterName(After(end));
    return end;
  }

  // For a secret's name that is itself a literal: {"token": ...}, env["TOKEN"] = ..., or
  // getenv("TOKEN", ...). `next` is the code after that literal.
  void GuardAfterName(Text next) {
    guarded_ |= level();
    if (StartsWith(next, ",")) wholly_guarded_ |= level();
    if (StartsWithAny(next, {"]", ")"})) guarded_ |= level() >> 1;
  }

  // Marks the secrets in free text: the inside of a literal or a comment.
  void MarkProse(size_t begin, size_t end) {
    const Text text = Slice(line_, 0, end);
    for (size_t at = begin; (at = text.find("://", at)) != Text::npos;) MarkPassword(text, at += 3);
    for (size_t at = begin, next = 0; at < end; at = next + 1) {
      next = SkipWhile(text, at, [](char c) { return IsInProseName(c) || c == '+' || c == '/'; });
      if (LooksLikeKey(Slice(text, at, next))) Mark(at, next);
    }
    for (size_t at = begin, next = 0; at < end; at = next + 1) {
      next = SkipWhile(text, at, IsInProseName);
      const Text name = Slice(text, at, next);
      if (StartsWith(name, "-p") && !IsInName(CharAt(text, at - 1))) return Mark(at + 2, end);
      const Suspicion suspicion = SuspicionOf(name);
      if (suspicion == Suspicion::kStrong && CharacterCounts(name).digits > 0) Mark(at, next);
      const size_t mark = SkipWhile(text, next, [](char c) { return IsOneOf(c, " \t\"'\\"); });
      if (suspicion != Suspicion::kNone && IsOneOf(CharAt(text, mark), "=:")) {
        return Mark(mark + 1, end);
      }
      const bool needs_no_mark = suspicion == Suspicion::kStrong ||
                                 IsAny(name, {"Basic", "Token"}) ||
                                 (suspicion == Suspicion::kSome && StartsWith(name, "-"));
      if (needs_no_mark && IsSpace(CharAt(text, next))) return Mark(next + 1, end);
    }
  }

  // Marks the password in the URL at `begin`. A password may contain a slash or an at sign. If
  // there is no password, the user name is marked, since it is often a token.
  void MarkPassword(Text text, size_t begin) {
    const Text url = Slice(text, begin, text.find(' ', begin));
    const size_t host = url.rfind('@');
    const size_t colon = url.find(':');
    if (host == Text::npos) return;
    if (colon < host) {
      Mark(begin + colon + 1, begin + host);
    } else if (host < url.find('/')) {
      Mark(begin, begin + host);
    }
  }

  Text line_;
  std::bitset<kLongestLine> masked_;
  bool has_comment_ = false;
  char quote_ = '\0';  // The quote of the open literal, or NUL outside one.
  bool is_triple_ = false;
  bool is_in_magic_cell_ = false;
  int depth_ = 0;  // How many brackets are open.

  // Each has a bit for each depth of brackets. The first says that the literals of the present
  // argument are secrets, and the second that those of all the arguments are.
  uint64_t guarded_ = 0;
  uint64_t wholly_guarded_ = 0;
};

}  // namespace vramtrace::protocol
