// Waiting for signals and sending them on, which Linux and macOS do in different ways.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <optional>

namespace vramtrace {

struct TakenSignal {
  int number;
  pid_t sender;
  std::optional<sigval> value = std::nullopt;  // Set if the signal was sent with sigqueue.
};

inline sigset_t SignalSet(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

inline bool IsStopSignal(int number) {
  return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

// Whether the kernel drops a pending `earlier` when `later` arrives. A stop signal and SIGCONT do
// that to each other.
inline bool Discards(int later, int earlier) {
  return IsStopSignal(later) ? earlier == SIGCONT : later == SIGCONT && IsStopSignal(earlier);
}

// Waits for one of these signals, which every thread must have blocked. It can miss a SIGCHLD.
std::optional<TakenSignal> TakeSignal(const sigset_t& signals, std::chrono::milliseconds timeout);

void ForwardSignal(const TakenSignal& signal, pid_t process);

// Renames a forked process, so that pkill and the like do not find it under its parent's name.
void SetProcessName(const char* name);

}  // namespace vramtrace
