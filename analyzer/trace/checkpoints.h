// How checkpoints lie in a trace file. Each holds the state of a replay at the end of an earlier
// chunk, and an index of itself and those before it. So the last one, which is found by searching
// back from the file's end, leads to all.
//
// Offsets count from the start of the trace as it was written. They stay valid when it is thinned.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace vramtrace {

struct Checkpoint {
  void Serialize(auto& archive) { archive(offset, resume_offset, events, time_us); }

  uint64_t offset = 0;         // Of the checkpoint itself.
  uint64_t resume_offset = 0;  // Where the records that it lacks begin.
  uint64_t events = 0;         // Before that.
  uint64_t time_us = 0;        // The latest of those records.
};

struct CheckpointIndex {
  // Empty if the file has no checkpoint whose index is whole.
  static CheckpointIndex Find(const File& trace);

  // Empty if the checkpoint is damaged.
  std::optional<std::string> ReadState(const File& trace, const Checkpoint& checkpoint) const;

  // Leaves out the checkpoints whose later records are gone, now that the trace lacks so much.
  void SetDroppedBytes(uint64_t bytes);

  bool is_thinned() const { return dropped_bytes > 0; }

  std::vector<Checkpoint> checkpoints;  // Oldest first.
  uint64_t dropped_bytes = 0;           // An offset, less this, is a position in the file.
};

// The bytes of the last of these checkpoints. `state` comes from format::Compress.
std::string FrameCheckpoint(const std::vector<Checkpoint>& index, std::string_view state);

// Whether a checkpoint begins at that position of the file, though it may be cut short.
bool BeginsCheckpoint(const File& trace, uint64_t position);

// How many bytes at that position of the file are a checkpoint, be it damaged or not. 0 if there is
// none, or it is cut short.
uint64_t CheckpointBytesAt(const File& trace, uint64_t position);

}  // namespace vramtrace
