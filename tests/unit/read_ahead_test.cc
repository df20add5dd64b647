// A reader that reads ahead is held to one that does not.
#include <gmock/gmock.h>

#include <random>
#include <stdexcept>

#include "support.h"
#include "trace/fields.h"
#include "trace/reader.h"
#include "trace/writer.h"

namespace vramtrace {
namespace {

struct Transcript : RecordSink {
  void OnEvent(const Event& event) override { records.emplace_back(event); }
  void OnFact(const Fact& fact) override { records.emplace_back(fact); }
  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override {
    longest_batch = std::max(longest_batch, events.size());
    RecordSink::OnEvents(events, calls);
  }

  void ReadFrom(TraceReader& reader) {
    while (reader.ReadChunk(*this)) records.emplace_back(reader.valid_bytes());
  }

  std::vector<std::variant<Event, Fact, uint64_t>> records;
  size_t longest_batch = 0;
};

class ReadAheadTest : public InFolder {
 protected:
  static constexpr size_t kEvents = 120'000;

  // Its chunks take several parcels each, and midway its table of calls starts afresh.
  ReadAheadTest() {
    std::mt19937 random(1);
    TraceWriter writer(path, 0);
    for (size_t i = 1; i <= kEvents; ++i) {
      Event event = GpuEvent(Action::kAllocate, random() % 60'000, random() % 100);
      event.native_stack = random() % (i / 30'000 == 1 ? 60'000 : 10);
      event.time_us = 10 * i + random() % 30;
      writer.OnEvent(event);
      if (random() % 2000 == 0) writer.OnFact(Notice{std::to_string(i)});
      if (i % 10'000 == 0) writer.Flush();
    }
    whole = ReadFile(path);
  }

  // The file takes each of these forms in turn, and both readers go on from where they were.
  void ExpectTheSame(const std::vector<std::string>& forms, bool is_damaged) {
    Transcript plain;
    TraceReader plain_reader(path);
    TraceReader reader(path);
    reader.AllowReadingAhead();
    for (const std::string& bytes : forms) {
      WriteFile(path, bytes);
      plain.ReadFrom(plain_reader);
      ahead.ReadFrom(reader);
      EXPECT_TRUE(ahead.records == plain.records);
      EXPECT_EQ(reader.valid_bytes(), plain_reader.valid_bytes());
      EXPECT_EQ(reader.damaged(), is_damaged && &bytes == &forms.back());
    }
    EXPECT_GT(ahead.longest_batch, plain.longest_batch) << "no second thread was used";
  }

  static std::string ChunkOf(const std::string& content) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd(ZSTD_createCCtx(),
                                                                    ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
    std::string frame(127, '\0');
    frame.resize(
        ZSTD_compress2(zstd.get(), frame.data(), frame.size(), content.data(), content.size()));
    return std::string{static_cast<char>(frame.size()), 0, 0, 0} + frame;
  }

  Path path = folder() / "a.vrt";
  std::string whole;
  Transcript ahead;
};

TEST_F(ReadAheadTest, GoesOnAsTheTraceGrows) {
  ExpectTheSame({whole.substr(0, whole.size() / 3), whole.substr(0, whole.size() - 1), whole},
                false);
  EXPECT_GT(ahead.records.size(), kEvents);
}

TEST_F(ReadAheadTest, StopsAtADamagedChunk) {
  std::string damaged = whole;
  damaged[whole.size() * 9 / 10] ^= 1;
  ExpectTheSame({whole.substr(0, whole.size() / 2), damaged}, true);
  EXPECT_LT(ahead.records.size(), kEvents);
}

TEST_F(ReadAheadTest, GivesTheRecordsBeforeAMalformedOne) {
  const Event last = GpuEvent(Action::kFree, 0);
  std::string content = "\1";  // As format 2 writes an event.
  Put(content, last);
  ExpectTheSame({whole + ChunkOf(content + "\1\x7f")}, true);
  EXPECT_EQ(std::get<Event>(ahead.records.back()), last);
}

TEST_F(ReadAheadTest, LetsASinkGiveUpWhileMostOfTheTraceIsStillToCome) {
  struct GivesUp : Collected {
    void OnFact(const Fact& /*fact*/) override {
      if (events.size() > kEvents / 8) throw std::length_error("enough");
    }
  } sink;
  TraceReader reader(path);
  reader.AllowReadingAhead();
  EXPECT_THROW(reader.ReadAll(sink), std::length_error);
  EXPECT_LT(sink.events.size(), kEvents / 4);
}

}  // namespace
}  // namespace vramtrace
