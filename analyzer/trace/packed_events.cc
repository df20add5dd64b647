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

// The collector has a packer for each process. These keep its tables to about 2 MiB.
constexpr size_t kMostCalls = 12'000;
constexpr size_t kMostExtents = 24'000;
static_assert(std::max(kMostCalls, kMostExtents) <= kDefines);

// An address is given as that of an earlier event, if one is fewer than this many back.
constexpr uint64_t kReach = 1 << 14;

// Fits the first-level cache.
constexpr size_t kBatchEvents = 256;

void PutCode(std::string& out, uint16_t code) {
  out += static_cast<char>(code);
  out += static_cast<char>(code >> 8);
}

uint16_t LoadCode(const char* in) {
  return static_cast<uint16_t>(static_cast<uint8_t>(in[0]) | static_cast<uint8_t>(in[1]) << 8);
}

[[gnu::noinline]] void PutCall(std::string& out, Event call) {
  call.time_us = call.address = call.bytes = call.shape = 0;
  Put(out, call);
}

template <typename Key>
[[gnu::noinline]] uint16_t NewCode(const Key& key, absl::flat_hash_map<Key, uint16_t>& table,
                                   size_t most) {
  // A full table starts afresh, in the same memory.
  if (table.size() == most) table.erase(table.begin(), table.end());
  return table.emplace(key, table.size()).first->second | kDefines;
}

template <typename Key>
uint16_t CodeOf(const Key& key, absl::flat_hash_map<Key, uint16_t>& table, size_t most) {
  const auto known = table.find(key);
  return known != table.end() ? known->second : NewCode(key, table, most);
}

// A table grows by one entry at a time, and so only with the bytes that fill it.
template <typename Entry>
bool Define(uint16_t& code, const Entry& entry, std::vector<Entry>& table) {
  code ^= kDefines;
  if (code == 0) table.clear();
  if (code >= kDefines || code != table.size()) return false;
  table.push_back(entry);
  return true;
}

bool DefineExtent(uint16_t& code, Parser& literals, std::vector<Extent>& table) {
  Extent extent;
  return literals.Get(extent.first) && literals.Get(extent.second) && Define(code, extent, table);
}

// Without a branch, since pauses are noise.
uint64_t NextUsualPause(uint64_t usual, uint64_t pause) {
  return usual + (1 + (usual >> 3)) * (uint64_t{pause > usual} - uint64_t{pause < usual});
}

}  // namespace

EventPacker::CallKey::CallKey(const Event& event) {
  static_assert(offsetof(Event, native_stack) + sizeof(words) == sizeof(Event));
  std::memcpy(words.data(), reinterpret_cast<const char*>(&event) + offsetof(Event, native_stack),
              sizeof(words));
  static_assert(offsetof(Event, shape) == offsetof(Event, native_stack) + sizeof(uint64_t));
  words[1] = event.thread;  // Without the shape beside it.
}

[[gnu::flatten]] void EventPacker::Add(const Event& event) {
  std::string& literals = columns_[kLiteralColumn];
  const uint16_t call_code = CodeOf(CallKey(event), calls_, kMostCalls);
  const size_t index = call_code % kDefines;
  if (call_code != index) [[unlikely]] {
    PutCall(literals, event);
    pauses_.resize(index + 1);
    pauses_[index] = 0;
  }
  const uint16_t extent_code = CodeOf({event.bytes, event.shape}, extents_, kMostExtents);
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
  if (last_uses_.size() == 3 * kReach) {
    absl::erase_if(last_uses_, [this](const auto& use) { return count_ - use.second >= kReach; });
  }
  const uint64_t distance =
      count_ - std::exchange(last_uses_.try_emplace(address, count_).first->second, count_);
  ++count_;
  return distance < kReach ? static_cast<uint16_t>(distance) : 0;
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
  columns_ = columns;
  literal_address_ = time_us_ = 0;
  addresses_.resize(std::min(count_ + left(), kReach));
  batch_.resize(kBatchEvents);
  return columns[kCodeColumn].size() == 2 * kCodeBytes * left() &&
         columns[kDistanceColumn].size() == kCodeBytes * left();
}

size_t EventUnpacker::left() const { return columns_[kDistanceColumn].size() / kCodeBytes; }

bool EventUnpacker::Deliver(size_t count, RecordSink& sink) {
  if (count > left()) return false;
  while (count > 0) {
    const Batch batch = TakeCodes({batch_.data(), std::min(count, kBatchEvents)});
    const Batch well_formed = TakeTimes(TakeAddresses(batch));
    sink.OnEvents(well_formed, calls_);
    if (well_formed.empty() || well_formed.size() < batch.size()) return false;
    count -= batch.size();
  }
  return true;
}

bool EventUnpacker::DefineCall(uint16_t& code, Parser& literals) {
  static std::atomic<uint64_t> serial = 0;
  Event call;
  if (!literals.Get(call) || !Define(code, call, calls_.events)) return false;
  if (code == 0) calls_.serial = ++serial;
  pauses_.resize(code);
  pauses_.push_back(call.time_us);
  return true;
}

// Only the first may define anything, since that can drop the calls of the others.
EventUnpacker::Batch EventUnpacker::TakeCodes(Batch batch) {
  const char* codes = columns_[kCodeColumn].data();
  uint16_t first_call = LoadCode(codes);
  uint16_t first_extent = LoadCode(codes + kCodeBytes);
  Parser literals(columns_[kLiteralColumn]);
  if (first_call >= pauses_.size() && !DefineCall(first_call, literals)) return {};
  if (first_extent >= extents_.size() && !DefineExtent(first_extent, literals, extents_)) return {};
  columns_[kLiteralColumn] = literals.rest();

  const size_t calls = pauses_.size();
  const std::span extents(extents_);
  auto event = batch.begin();
  for (size_t call = first_call, extent = first_extent; call < calls && extent < extents.size();) {
    event->call = static_cast<uint16_t>(call);
    std::tie(event->bytes, event->shape) = extents[extent];
    if (++event == batch.end()) break;
    codes += 2 * kCodeBytes;
    call = LoadCode(codes);
    extent = LoadCode(codes + kCodeBytes);
  }
  batch = {batch.begin(), event};
  columns_[kCodeColumn].remove_prefix(2 * kCodeBytes * batch.size());
  return batch;
}

EventUnpacker::Batch EventUnpacker::TakeAddresses(Batch batch) {
  const char* distances = columns_[kDistanceColumn].data();
  Parser literals(columns_[kLiteralColumn]);
  uint64_t* const addresses = addresses_.data();
  uint64_t count = count_;
  uint64_t literal = literal_address_;
  for (PackedEvent& event : batch) {
    uint64_t address = 0;
    if (const uint64_t distance = LoadCode(distances); distance != 0) {
      if (distance > count || distance >= kReach) break;
      address = addresses[(count - distance) % kReach];
    } else {
      if (!literals.GetVarint(address)) break;
      address = literal += UnZigZag(address);
    }
    event.address = addresses[count++ % kReach] = address;
    distances += kCodeBytes;
  }
  batch = batch.first(count - std::exchange(count_, count));
  literal_address_ = literal;
  columns_[kDistanceColumn].remove_prefix(kCodeBytes * batch.size());
  columns_[kLiteralColumn] = literals.rest();
  return batch;
}

EventUnpacker::Batch EventUnpacker::TakeTimes(Batch batch) {
  Parser times(columns_[kTimeColumn]);
  uint64_t* const pauses = pauses_.data();
  uint64_t time_us = time_us_;
  auto event = batch.begin();
  for (uint64_t surprise = 0; event != batch.end() && times.GetVarint(surprise); ++event) {
    uint64_t& usual_pause = pauses[event->call];
    const uint64_t pause = usual_pause + UnZigZag(surprise);
    usual_pause = NextUsualPause(usual_pause, pause);
    event->time_us = time_us += pause;
  }
  time_us_ = time_us;
  columns_[kTimeColumn] = times.rest();
  return {batch.begin(), event};
}

}  // namespace vramtrace
