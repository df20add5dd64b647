// What a recording process shares with the collector besides its rings.
//
// The process takes an exclusive flock on the page's file, maps it and closes the descriptor. The
// mapping keeps the lock, so the lock is free exactly when the process has died or called exec.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace vramtrace::protocol {

// "VRTPAGE" and the version of the page, ring and record layouts.
inline constexpr uint64_t kProcessPageMagic = 0x02'45474150545256;

enum class ProcessState : uint32_t {
  kRunning = 0,
  kExited = 1,
  kExecuting = 2,     // Goes back to kRunning if the exec fails.
  kAwaitingLogs = 3,  // Exiting, and waiting for `logs_written`.
};

inline constexpr int32_t kNoRank = -1;

struct ProcessPage {
  std::atomic<uint64_t> magic;  // Stored last, with release.
  uint64_t ring_bytes;
  int64_t start_unix_us;
  int32_t pid;
  int32_t rank;

  // Written by the process.
  std::atomic<uint64_t> lost_events;
  std::atomic<ProcessState> state;

  // Written by the collector.
  std::atomic<uint32_t> logs_written;
  std::atomic<uint64_t> oldest_ring;

  std::array<char, 80> host;
  std::array<char, 4096> directory;
  std::array<char, 2048> command;  // Arguments joined by spaces; may be cut short.
};

}  // namespace vramtrace::protocol
