// Shortens text for the page.
#pragma once

#include <string>
#include <string_view>

#include "format/text.h"

namespace vramtrace::report {

// Printable, and without its middle if it is as long as a C++ template's name can be.
inline std::string Elide(std::string_view text) {
  constexpr size_t kHead = 160;
  constexpr size_t kTail = 60;
  if (text.size() <= kHead + kTail) return Printable(text);
  return Printable(text.substr(0, kHead)) + "..." + Printable(text.substr(text.size() - kTail));
}

}  // namespace vramtrace::report
