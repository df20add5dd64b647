// Decodes the chunks of a trace on another thread, a little ahead of whoever takes their records.
#pragma once

#include <array>
#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>
#include <variant>
#include <vector>

#include "trace/chunk_reader.h"
#include "trace/records.h"

namespace vramtrace {

class ReadAhead : private RecordSink {
 public:
  // `chunks` is the other thread's while this lives. Throws std::system_error if none can be had.
  explicit ReadAhead(ChunkReader& chunks);
  ~ReadAhead() override;

  // Delivers what ChunkReader::Read did, and throws what it threw. Returns where the chunk ends in
  // the file, or nothing if there was no whole one. Nothing more comes after that.
  std::optional<uint64_t> Deliver(RecordSink& sink);

 private:
  // Together they fit the processor's cache. Fewer or smaller ones would mean more waking.
  static constexpr size_t kParcels = 8;
  static constexpr size_t kParcelBytes = 128 << 10;

  struct NewCall {
    uint64_t serial;
    Event event;
  };

  struct Parcel {
    struct Other {
      size_t events_before;
      std::variant<NewCall, Event, Fact> record;
    };

    std::vector<PackedEvent> events;
    std::vector<Other> others;
    std::optional<uint64_t> chunk_end;
  };

  void End();

  // On the other thread.
  void Pack(ChunkReader& chunks);
  void OnEvent(const Event& event) override { Put(event); }
  void OnFact(const Fact& fact) override { Put(fact); }
  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override;
  template <typename Record>
  void Put(Record record);
  Parcel& open_parcel() { return parcels_[sent_ % kParcels]; }
  void SendIfFull();
  bool Send();

  const Parcel* Receive();
  void Unpack(const Parcel& parcel, RecordSink& sink);
  void GiveBack();

  std::array<Parcel, kParcels> parcels_;
  uint64_t serial_put_ = 0;
  size_t calls_put_ = 0;
  Calls calls_;  // The taker's copy.

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t sent_ = 0;
  uint64_t given_back_ = 0;
  bool has_ended_ = false;  // Either side has.
  std::shared_future<void> packing_;
};

}  // namespace vramtrace
