#include "trace/read_ahead.h"

#include <absl/cleanup/cleanup.h>

#include <utility>

namespace vramtrace {

ReadAhead::ReadAhead(ChunkReader& chunks)
    : packing_(std::async(std::launch::async, [this, &chunks] { Pack(chunks); })) {}

ReadAhead::~ReadAhead() {
  End();
  packing_.wait();
}

void ReadAhead::End() {
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
  changed_.notify_one();
}

void ReadAhead::Pack(ChunkReader& chunks) {
  const absl::Cleanup end = [this] { End(); };
  while (chunks.Read(*this)) {
    open_parcel().chunk_end = chunks.valid_bytes();
    if (!Send()) return;
  }
  Send();  // What came before any damage.
}

void ReadAhead::OnEvents(std::span<const PackedEvent> events, const Calls& calls) {
  if (std::exchange(serial_put_, calls.serial) != calls.serial) calls_put_ = 0;
  while (calls_put_ < calls.events.size()) Put(NewCall{calls.serial, calls.events[calls_put_++]});
  std::vector<PackedEvent>& packed = open_parcel().events;
  packed.insert(packed.end(), events.begin(), events.end());
  SendIfFull();
}

template <typename Record>
void ReadAhead::Put(Record record) {
  Parcel& parcel = open_parcel();
  parcel.others.push_back({parcel.events.size(), std::move(record)});
  SendIfFull();
}

void ReadAhead::SendIfFull() {
  const Parcel& parcel = open_parcel();
  const size_t bytes =
      std::span(parcel.events).size_bytes() + std::span(parcel.others).size_bytes();
  if (bytes >= kParcelBytes) Send();
}

// Returns false if nobody wants any more.
bool ReadAhead::Send() {
  std::unique_lock lock(mutex_);
  if (!has_ended_) ++sent_;
  changed_.notify_one();
  if (sent_ - given_back_ == kParcels) {
    changed_.wait(lock, [this] { return has_ended_ || sent_ - given_back_ <= kParcels / 2; });
  }
  const bool is_wanted = !has_ended_;
  lock.unlock();
  Parcel& next = open_parcel();
  next.events.clear();
  next.others.clear();
  next.chunk_end.reset();
  return is_wanted;
}

std::optional<uint64_t> ReadAhead::Deliver(RecordSink& sink) {
  while (const Parcel* parcel = Receive()) {
    Unpack(*parcel, sink);
    const std::optional<uint64_t> chunk_end = parcel->chunk_end;
    GiveBack();
    if (chunk_end) return chunk_end;
  }
  packing_.get();
  return std::nullopt;
}

const ReadAhead::Parcel* ReadAhead::Receive() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return has_ended_ || given_back_ < sent_; });
  return given_back_ < sent_ ? &parcels_[given_back_ % kParcels] : nullptr;
}

void ReadAhead::Unpack(const Parcel& parcel, RecordSink& sink) {
  size_t done = 0;
  const auto deliver_up_to = [&](size_t end) {
    if (end != done) sink.OnEvents(std::span(parcel.events).first(end).subspan(done), calls_);
    done = end;
  };
  for (const auto& [events_before, record] : parcel.others) {
    deliver_up_to(events_before);
    if (const auto* event = std::get_if<Event>(&record)) sink.OnEvent(*event);
    if (const auto* fact = std::get_if<Fact>(&record)) sink.OnFact(*fact);
    if (const auto* call = std::get_if<NewCall>(&record)) {
      if (call->serial != calls_.serial) calls_ = {call->serial, {}};
      calls_.events.push_back(call->event);
    }
  }
  deliver_up_to(parcel.events.size());
}

// Waking the other thread takes as long as hundreds of events, so it sleeps until half are free.
void ReadAhead::GiveBack() {
  std::unique_lock lock(mutex_);
  const bool is_half_free = sent_ - ++given_back_ == kParcels / 2;
  lock.unlock();
  if (is_half_free) changed_.notify_one();
}

}  // namespace vramtrace
