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
  std::optional<sigval> value = std::nullopt;  // If it came from sigqueue.
};

inline sigset_t SignalSet(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

inline bool Stops(int number) {
  return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

// A stop and a SIGCONT each discard the other, if that is still pending.
inline bool Discards(int later, int earlier) {
  return Stops(later) ? earlier == SIGCONT : later == SIGCONT && Stops(earlier);
}

// Waits for one of these signals, which every thread must have blocked. It can miss a SIGCHLD.
std::optional<TakenSignal> TakeSignal(const sigset_t& signals, std::chrono::milliseconds timeout);

void PassOn(const TakenSignal& signal, pid_t process);

// Keeps this process from being found, by pkill and the like, under the name that it was forked
// with.
void Rename(const char* name);

}  // namespace vramtrace
