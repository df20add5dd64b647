#include "trace/packed_events.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <utility>

namespace vramtrace {
namespace {

// A code is an index into a table. With this bit, the entry is first set from the literals.
constexpr uint16_t kDefines = 1 << 15;
constexpr size_t kCodeBytes = 2;

// An address is stored as the distance to the last event that had it, if that is less than this.
constexpr uint64_t kDistanceLimit = 1 << 14;

// A batch of this many events fits the first-level cache.
constexpr size_t kBatchEvents = 256;

void PutCode(std::string& out, uint16_t code) {
  out += static_cast<char>(code);
  out += static_cast<char>(code >> 8);
}

uint16_t PeekCode(std::string_view in) {
  return static_cast<uint16_t>(static_cast<uint8_t>(in[0]) | static_cast<uint8_t>(in[1]) << 8);
}

uint16_t TakeCode(std::string_view& in) {
  const uint16_t code = PeekCode(in);
  in.remove_prefix(kCodeBytes);
  return code;
}

[[gnu::noinline]] void PutCall(std::string& out, Event call) {
  call.time_us = call.address = call.bytes = call.shape = 0;
  Put(out, call);
}

// A definition must take the next index, or 0, which empties the table first. So a damaged code
// cannot make a table larger than the bytes that fill it. Leaves the plain index in `code`.
template <typename Entry>
bool Define(uint16_t& code, const Entry& entry, std::vector<Entry>& table) {
  code ^= kDefines;
  if (code == 0) table.clear();
  if (code >= kDefines || code != table.size()) return false;
  table.push_back(entry);
  return true;
}

// A time is stored as its difference from the call's usual pause, which this moves towards the
// latest pause. It has no branch, since the processor could not predict one.
uint64_t NextUsualPause(uint64_t usual, uint64_t pause) {
  return usual + (1 + (usual >> 3)) * (uint64_t{pause > usual} - uint64_t{pause < usual});
}

}  // namespace

EventPacker::CallKey::CallKey(const Event& event) {
  static_assert(offsetof(Event, native_stack) + sizeof(words) == sizeof(Event));
  std::memcpy(words.data(), reinterpret_cast<const char*>(&event) + offsetof(Event, native_stack),
              sizeof(words));
  static_assert(offsetof(Event, shape) == offsetof(Event, native_stack) + sizeof(uint64_t));
  words[1] = event.thread;  // The shape shares this word, and is no part of the call.
}

template <typename Key, size_t kLimit>
[[gnu::noinline]] uint16_t EventPacker::CodeTable<Key, kLimit>::Search(const Key& key) {
  static_assert(kLimit <= kDefines);
  if (const auto known = codes_.find(key); known != codes_.end()) return known->second;
  // A full table starts afresh, in the same memory.
  if (keys_.size() == kLimit) {
    keys_.clear();
    codes_.erase(codes_.begin(), codes_.end());
  }
  keys_.push_back(key);
  return codes_.emplace(key, keys_.size() - 1).first->second | kDefines;
}

[[gnu::flatten]] void EventPacker::Add(const Event& event) {
  std::string& literals = columns_[kLiteralColumn];
  Guess& guess = guesses_[recent_ * 0x9e3779b97f4a7c15 >> (64 - kGuessBits)];
  const uint16_t call_code = calls_.CodeOf(CallKey(event), guess.call);
  const size_t index = call_code % kDefines;
  if (call_code != index) [[unlikely]] {
    PutCall(literals, event);
    pauses_.resize(index + 1);
    pauses_[index] = 0;
  }
  const uint16_t extent_code = extents_.CodeOf({event.bytes, event.shape}, guess.extent);
  guess = {static_cast<uint16_t>(index), static_cast<uint16_t>(extent_code % kDefines)};
  recent_ = (recent_ << 12) + guess.call * uint64_t{31} + guess.extent;
  if (extent_code >= kDefines) {
    Put(literals, event.bytes);
    Put(literals, event.shape);
  }
  PutCode(columns_[kCodeColumn], call_code);
  PutCode(columns_[kCodeColumn], extent_code);

  const uint16_t distance = DistanceTo(event.address);
  PutCode(columns_[kDistanceColumn], distance);
  if (distance == 0) {
    Put(literals, ZigZag(event.address - std::exchange(literal_address_, event.address)));
  }
  const uint64_t pause = event.time_us - std::exchange(time_us_, event.time_us);
  Put(columns_[kTimeColumn], ZigZag(pause - pauses_[index]));
  pauses_[index] = NextUsualPause(pauses_[index], pause);
}

uint16_t EventPacker::DistanceTo(uint64_t address) {
  if (last_uses_.size() == 3 * kDistanceLimit) {
    absl::erase_if(last_uses_,
                   [this](const auto& use) { return count_ - use.second >= kDistanceLimit; });
  }
  const uint64_t distance =
      count_ - std::exchange(last_uses_.try_emplace(address, count_).first->second, count_);
  ++count_;
  return distance < kDistanceLimit ? static_cast<uint16_t>(distance) : 0;
}

size_t EventPacker::size() const {
  size_t bytes = 0;
  for (const std::string& column : columns_) bytes += column.size();
  return bytes;
}

std::array<std::string, kColumnCount> EventPacker::Take() {
  literal_address_ = time_us_ = 0;
  return std::exchange(columns_, {});
}

bool EventUnpacker::Begin(const std::array<std::string_view, kColumnCount>& columns) {
  codes_ = columns[kCodeColumn];
  distances_ = columns[kDistanceColumn];
  times_ = Parser(columns[kTimeColumn]);
  literals_ = Parser(columns[kLiteralColumn]);
  literal_address_ = time_us_ = 0;
  addresses_.resize(std::min(count_ + left(), kDistanceLimit));
  batch_.resize(kBatchEvents);
  return codes_.size() == 2 * kCodeBytes * left() && distances_.size() == kCodeBytes * left();
}

size_t EventUnpacker::left() const { return distances_.size() / kCodeBytes; }

uint64_t EventUnpacker::NewSerial() {
  static std::atomic<uint64_t> serial = 0;
  return ++serial;
}

bool EventUnpacker::DefineCall(uint16_t& code) {
  Event call;
  if (!literals_.Get(call) || !Define(code, call, calls_.events)) return false;
  if (code == 0) calls_.serial = NewSerial();
  pauses_.resize(code);
  pauses_.push_back(call.time_us);
  return true;
}

bool EventUnpacker::DefineExtent(uint16_t& code) {
  Extent extent;
  return literals_.Get(extent.first) && literals_.Get(extent.second) &&
         Define(code, extent, extents_);
}

[[gnu::always_inline]] inline bool EventUnpacker::Unpack(PackedEvent& event) {
  uint16_t call = TakeCode(codes_);
  uint16_t extent = TakeCode(codes_);
  if (call >= pauses_.size() && !DefineCall(call)) return false;
  if (extent >= extents_.size() && !DefineExtent(extent)) return false;

  uint64_t address = 0;
  if (const uint64_t distance = TakeCode(distances_); distance != 0) {
    if (distance > count_ || distance >= kDistanceLimit) return false;
    address = addresses_[(count_ - distance) % kDistanceLimit];
  } else {
    if (!literals_.GetVarint(address)) return false;
    address = literal_address_ += UnZigZag(address);
  }
  addresses_[count_++ % kDistanceLimit] = address;

  uint64_t difference = 0;
  if (!times_.GetVarint(difference)) return false;
  const uint64_t pause = pauses_[call] + UnZigZag(difference);
  pauses_[call] = NextUsualPause(pauses_[call], pause);
  time_us_ += pause;

  event = {time_us_, address, extents_[extent].first, extents_[extent].second, call};
  return true;
}

bool EventUnpacker::Deliver(size_t count, RecordSink& sink) {
  if (count > left()) return false;
  bool well_formed = true;
  while (count > 0 && well_formed) {
    const size_t limit = std::min(count, kBatchEvents);
    size_t size = 0;
    // An event that empties the table of calls begins a new batch, since those before it need the
    // old table.
    do {
      well_formed = Unpack(batch_[size]);
    } while (well_formed && ++size < limit && PeekCode(codes_) != kDefines);
    sink.OnEvents({batch_.data(), size}, calls_);
    count -= size;
  }
  return well_formed;
}

}  // namespace vramtrace
