// Stores events as columns, in which each step of a loop comes out as the same bytes and so
// compresses well. An event is an index into a table of calls, an index into a table of extents, a
// reference to the last event with the same address, and a time. New table entries and addresses go
// in the column of literals. docs/internals/trace-format.md has the layout.
//
// The packer gives the index of each entry that it defines, and refers only to what it has written
// itself. So a new packer can continue a trace without knowing the previous one's tables.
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

// An event's size in bytes, and the id of its shape.
using Extent = std::pair<uint64_t, uint32_t>;

class EventPacker {
 public:
  void Add(const Event& event);

  size_t size() const;
  std::array<std::string, kColumnCount> Take();

 private:
  // The fields of an event that make up its call, as whole words, which are quick to hash.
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

  // Gives each key the next code. Hashing would be most of an event's cost, so a guess comes first.
  template <typename Key, size_t kLimit>
  class CodeTable {
   public:
    // The code has kDefines if the key is new.
    uint16_t CodeOf(const Key& key, uint16_t guess) {
      return guess < keys_.size() && keys_[guess] == key ? guess : Search(key);
    }

   private:
    uint16_t Search(const Key& key);

    std::vector<Key> keys_;
    absl::flat_hash_map<Key, uint16_t> codes_;
  };

  struct Guess {
    uint16_t call = 0;
    uint16_t extent = 0;
  };

  // The collector has a packer for each process. These keep its tables to about 3 MiB.
  static constexpr size_t kMaxCalls = 12'000;
  static constexpr size_t kMaxExtents = 24'000;
  static constexpr int kGuessBits = 13;

  // How many events ago the address was last used, or 0 if it must be written as a literal.
  uint16_t DistanceTo(uint64_t address);

  std::array<std::string, kColumnCount> columns_;
  CodeTable<CallKey, kMaxCalls> calls_;
  CodeTable<Extent, kMaxExtents> extents_;
  // The codes that last followed the same few events. `recent_` is a rolling hash of those.
  std::vector<Guess> guesses_ = std::vector<Guess>(size_t{1} << kGuessBits);
  uint64_t recent_ = 0;
  absl::flat_hash_map<uint64_t, uint64_t> last_uses_;  // By address, the last event's number.
  std::vector<uint64_t> pauses_;  // By call, the usual time since the last event.
  uint64_t count_ = 0;
  uint64_t literal_address_ = 0;
  uint64_t time_us_ = 0;
};

class EventUnpacker {
 public:
  // Starts on a chunk, whose bytes must stay valid until its events are delivered. Returns false if
  // the sizes of the columns do not agree.
  bool Begin(const std::array<std::string_view, kColumnCount>& columns);

  size_t left() const;  // The chunk's events that are still to be delivered.

  // Returns false at the first event that is malformed or missing, having delivered those before.
  bool Deliver(size_t count, RecordSink& sink);

  // Between two chunks.
  void Serialize(auto& archive) {
    archive(calls_.events, pauses_, extents_, addresses_, count_);
    if (archive.is_loading()) calls_.serial = NewSerial();
  }

 private:
  static uint64_t NewSerial();

  bool Unpack(PackedEvent& event);
  bool DefineCall(uint16_t& code);
  bool DefineExtent(uint16_t& code);

  // What is left of each column.
  std::string_view codes_;
  std::string_view distances_;
  Parser times_{""};
  Parser literals_{""};

  Calls calls_;
  std::vector<uint64_t> pauses_;  // By call, the usual time since the last event.
  std::vector<Extent> extents_;
  std::vector<uint64_t> addresses_;  // Those of the latest events, as a circular buffer.
  std::vector<PackedEvent> batch_;
  uint64_t count_ = 0;
  uint64_t literal_address_ = 0;
  uint64_t time_us_ = 0;
};

}  // namespace vramtrace
