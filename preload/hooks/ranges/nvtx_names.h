// The text of NVTX's messages, in whichever form they come.
#pragma once

#include <array>

#include "events/record_event.h"
#include "hooks/ranges/nvtx_abi.h"

namespace vramtrace::shim::nvtx {

// Valid for as long as the message is.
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

// The same for the same text, and never 0.
Handle HandleFor(const char* text);

// Keeps a copy of the text for messages that give the handle, while there is room.
void Register(Handle handle, const char* text);

}  // namespace vramtrace::shim::nvtx
