// String helpers that the shim can use. Those of string_view, such as substr and ends_with, would
// link the C++ runtime.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string_view>

namespace vramtrace::protocol {

using Text = std::string_view;
using Texts = std::initializer_list<Text>;

// The text from `begin` up to `end`. Either may be past the end of the text.
constexpr Text Slice(Text text, size_t begin, size_t end = Text::npos) {
  text.remove_suffix(text.size() - std::min(end, text.size()));
  text.remove_prefix(std::min(begin, text.size()));
  return text;
}

constexpr char CharAt(Text text, size_t at) { return at < text.size() ? text[at] : '\0'; }

// The first place from `at` on whose character fails the test, or the end.
template <typename Test>
constexpr size_t SkipWhile(Text text, size_t at, Test test) {
  while (at < text.size() && test(text[at])) ++at;
  return at;
}

template <typename Test>
constexpr bool AllAre(Text text, Test test) {
  return SkipWhile(text, 0, test) == text.size();
}

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsLower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool IsLetter(char c) { return IsLower(c) || IsUpper(c); }
constexpr bool IsAlphanumeric(char c) { return IsLetter(c) || IsDigit(c); }
constexpr bool IsOneOf(char c, Text characters) { return characters.find(c) != Text::npos; }

constexpr bool Has(Text text, Text part) { return text.find(part) != Text::npos; }
constexpr bool StartsWith(Text text, Text start) { return Slice(text, 0, start.size()) == start; }

constexpr bool EndsWith(Text text, Text end) {
  return text.size() >= end.size() && Slice(text, text.size() - end.size()) == end;
}

inline bool IsAny(Text text, Texts others) {
  return std::find(others.begin(), others.end(), text) != others.end();
}

inline bool HasAny(Text text, Texts parts) {
  return std::any_of(parts.begin(), parts.end(), [text](Text part) { return Has(text, part); });
}

inline bool StartsWithAny(Text text, Texts starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [text](Text it) { return StartsWith(text, it); });
}

inline bool EndsWithAny(Text text, Texts ends) {
  return std::any_of(ends.begin(), ends.end(), [text](Text it) { return EndsWith(text, it); });
}

constexpr Text BaseName(Text path) { return Slice(path, path.rfind('/') + 1); }

// Appends to a buffer, and drops what does not fit.
class TextWriter {
 public:
  explicit TextWriter(std::span<char> room) : room_(room) {}

  void Put(Text text) {
    text = Slice(text, 0, room_.size() - size_);
    std::copy(text.begin(), text.end(), room_.data() + size_);
    size_ += text.size();
  }

  Text text() const { return {room_.data(), size_}; }

 private:
  std::span<char> room_;
  size_t size_ = 0;
};

}  // namespace vramtrace::protocol
