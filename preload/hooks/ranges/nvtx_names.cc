#include "hooks/ranges/nvtx_names.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>

#include "base/intern_table.h"
#include "base/slow_lock.h"
#include "base/system.h"
#include "base/utf8.h"

namespace vramtrace::shim::nvtx {
namespace {

constexpr size_t kCopiesBytes = size_t{4} << 20;

constinit InternTable g_registered(17);
char* g_copies = nullptr;
size_t g_copied_bytes = 0;

const char* Registered(Handle handle) {
  return reinterpret_cast<const char*>(g_registered.Find({handle, 0}));
}

std::string_view Bounded(const char* text) {
  return text == nullptr ? "" : std::string_view(text, strnlen(text, kMaxLabelBytes));
}

}  // namespace

Text::Text(const Attributes* attributes) {
  if (attributes == nullptr || attributes->size < sizeof(Attributes)) return;
  const void* message = attributes->message;
  switch (attributes->message_type) {
    case MessageType::kNarrow:
      text_ = static_cast<const char*>(message);
      break;
    case MessageType::kWide:
      Narrow(static_cast<const wchar_t*>(message));
      break;
    case MessageType::kRegistered:
      text_ = Registered(reinterpret_cast<Handle>(message));
      break;
  }
}

// Converts a wide string to UTF-8, whatever the program's locale is.
void Text::Narrow(const wchar_t* message) {
  if (message == nullptr) return;
  size_t size = 0;
  for (; *message != 0; ++message) {
    auto code = std::bit_cast<uint32_t>(*message);
    if (code > 0x10ffff) code = '?';
    if (size + Utf8Bytes(code) > kMaxLabelBytes) break;
    size += WriteUtf8(code, &narrowed_[size]);
  }
  narrowed_[size] = '\0';
  text_ = narrowed_.data();
}

Handle HandleFor(const char* text) { return Key::OfText(Bounded(text)).low | 1; }

void Register(Handle handle, const char* text) {
  const std::string_view wanted = Bounded(text);
  if (Bounded(Registered(handle)) == wanted) return;
  const KeepErrno keep_errno;
  const SlowLock lock;
  if (g_copies == nullptr) g_copies = static_cast<char*>(MapZeroed(kCopiesBytes));
  if (g_copies == nullptr || wanted.size() >= kCopiesBytes - g_copied_bytes) return;
  char* copy = g_copies + g_copied_bytes;
  std::copy(wanted.begin(), wanted.end(), copy);
  g_copied_bytes += wanted.size() + 1;
  g_registered.Set({handle, 0}, reinterpret_cast<uintptr_t>(copy));
}

}  // namespace vramtrace::shim::nvtx
