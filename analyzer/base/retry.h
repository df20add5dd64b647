// Repeats a system call for as long as a signal interrupts it.
#pragma once

#include <cerrno>

namespace vramtrace {

template <typename Call>
auto Uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace vramtrace
