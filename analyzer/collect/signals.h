#pragma once

#include <sys/types.h>

#include <csignal>
#include <ctime>
#include <optional>

namespace vramtrace {

struct TakenSignal {
  int number;
  pid_t sender;
  bool from_terminal;
};

// Waits for one of these signals, which every thread must have blocked. It can miss a SIGCHLD.
std::optional<TakenSignal> TakeSignal(const sigset_t& signals, const timespec& timeout);

}  // namespace vramtrace
