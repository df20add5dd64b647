// The layout of the process page: a mapped file in which a recording process describes itself, and
// in which it and the collector tell each other their state.
//
// The process takes an exclusive flock on the page's file, maps it and closes the descriptor. The
// mapping keeps the lock, so the lock is free exactly when the process has died or called exec.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace vramtrace::protocol {

// The bytes "VRTPAGE", then the version of the page, ring and record layouts.
inline constexpr uint64_t kProcessPageMagic = 0x03'45474150545256;

enum class ProcessState : uint32_t {
  kRunning = 0,
  kExited = 1,
  kExecuting = 2,     // Goes back to kRunning if the exec fails.
  kAwaitingLogs = 3,  // Exiting, and waiting for `collection`.
};

enum class Collection : uint32_t {
  kUnderWay = 0,
  kDone = 1,    // The trace and the logs are complete.
  kFailed = 2,  // The trace could not be finished, so the last events stay in the rings.
};

// How long an exiting program waits for a collector that shows no sign of progress.
inline constexpr uint64_t kCollectorTimeoutUs = 10'000'000;

inline constexpr int32_t kNoRank = -1;

// What has been done to ProcessPage::command.
enum class CommandForm : uint8_t {
  kRaw = 0,  // The shim masked nothing, so the reader must.
  kMasked = 1,
  kKept = 2,  // The user asked to keep the command unmasked.
};

// Whether the process should walk its heap to find what keeps its blocks. It sets kNone when it
// has.
enum class WalkRequest : uint8_t {
  kNone = 0,
  kShort = 1,
  kLong = 2,
  kDemanded = 3,  // By the user, so it is not rationed.
  kDeclined = 4,  // Answers an exiting process's offer.
};

struct ProcessPage {
  std::atomic<uint64_t> magic;  // Stored last, with release.
  uint64_t ring_bytes;
  int64_t start_unix_us;
  int64_t loaded_unix_us;
  int32_t pid;
  int32_t rank;
  int32_t forked_from;
  CommandForm command_form;
  std::atomic<WalkRequest> walk_request;

  // Written by the process.
  std::atomic<uint16_t> exit_status_plus_one;  // 0 while it is unknown.
  std::atomic<uint64_t> lost_events;
  std::atomic<ProcessState> state;

  // Written by the collector.
  std::atomic<Collection> collection;
  std::atomic<uint64_t> oldest_ring;

  std::array<char, 80> host;
  std::array<char, 4096> directory;
  std::array<char, 2048> command;  // Arguments joined by spaces; may be cut short.
};

// `command_form`, `walk_request` and the exit status fill what was padding. An earlier shim of this
// layout version leaves them zero, and the later fields must not move.
static_assert(offsetof(ProcessPage, lost_events) == 48);

}  // namespace vramtrace::protocol
