// Gets the text of an NVTX message, which can be a narrow string, a wide one or the handle of a
// registered one.
#pragma once

#include <array>

#include "events/record_event.h"
#include "hooks/ranges/nvtx_abi.h"

namespace vramtrace::shim::nvtx {

// A message as UTF-8. It may point into the message, so it must not outlive that.
class Text {
 public:
  explicit Text(const char* message) : text_(message) {}
  explicit Text(const wchar_t* message) { Narrow(message); }
  explicit Text(const Attributes* attributes);
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;

  const char* get() const { return text_; }  // May be null.

 private:
  void Narrow(const wchar_t* message);

  const char* text_ = nullptr;
  std::array<char, kMaxLabelBytes + 1> narrowed_;
};

// A handle for a string or a domain. The same text always gets the same handle, which is never 0.
Handle HandleFor(const char* text);

// Keeps a copy of the text, for later messages that give only its handle. It does nothing once its
// buffer is full.
void Register(Handle handle, const char* text);

}  // namespace vramtrace::shim::nvtx
