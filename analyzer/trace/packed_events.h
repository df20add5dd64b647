// Events as columns, in which a loop's steps come out as the same bytes.
// docs/internals/trace-format.md has the layout.
//
// The packer says where each definition goes, and refers only to what it has written itself. So a
// new one can continue a trace that another has begun, without knowing what that one knew.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/fields.h"
#include "trace/records.h"

namespace vramtrace {

enum Column { kCodeColumn, kDistanceColumn, kTimeColumn, kLiteralColumn, kColumnCount };

// An event's size and shape. The rest, but for its address and time, is its call.
using Extent = std::pair<uint64_t, uint32_t>;

class EventPacker {
 public:
  void Add(const Event& event);

  size_t size() const;
  std::array<std::string, kColumnCount> Take();

 private:
  // All of an event that is its call.
  struct CallKey {
    explicit CallKey(const Event& event);

    bool operator==(const CallKey& other) const {
      uint64_t differences = 0;
      for (size_t i = 0; i < words.size(); ++i) differences |= words[i] ^ other.words[i];
      return differences == 0;
    }

    template <typename State>
    friend State AbslHashValue(State state, const CallKey& key) {
      return std::apply([&](auto... word) { return State::combine(std::move(state), word...); },
                        key.words);
    }

    std::array<uint64_t, 7> words;
  };

  uint16_t DistanceTo(uint64_t address);

  std::array<std::string, kColumnCount> columns_;
  absl::flat_hash_map<CallKey, uint16_t> calls_;
  absl::flat_hash_map<Extent, uint16_t> extents_;
  absl::flat_hash_map<uint64_t, uint64_t> last_uses_;  // The number of an event, by its address.
  std::vector<uint64_t> pauses_;                       // The usual time before each call.
  uint64_t count_ = 0;
  uint64_t literal_address_ = 0;
  uint64_t time_us_ = 0;
};

class EventUnpacker {
 public:
  // The columns must last until their events are delivered. False if their sizes do not agree.
  bool Begin(const std::array<std::string_view, kColumnCount>& columns);

  size_t left() const;

  // Returns false at the first event that is malformed or missing, having delivered those before.
  bool Deliver(size_t count, RecordSink& sink);

 private:
  using Batch = std::span<PackedEvent>;

  bool DefineCall(uint16_t& code, Parser& literals);

  // Each fills in its part of the events, and returns those that it could, from the first on.
  Batch TakeCodes(Batch batch);
  Batch TakeAddresses(Batch batch);
  Batch TakeTimes(Batch batch);

  std::array<std::string_view, kColumnCount> columns_;
  Calls calls_;
  std::vector<uint64_t> pauses_;  // The usual time before each call.
  std::vector<Extent> extents_;
  std::vector<uint64_t> addresses_;  // The latest, as a ring.
  std::vector<PackedEvent> batch_;
  uint64_t count_ = 0;
  uint64_t literal_address_ = 0;
  uint64_t time_us_ = 0;
};

}  // namespace vramtrace
