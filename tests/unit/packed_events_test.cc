#include <gmock/gmock.h>

#include <random>

#include "support.h"
#include "trace/fields.h"
#include "trace/reader.h"
#include "trace/writer.h"

namespace vramtrace {
namespace {

using namespace std::string_literals;

class PackedTraceTest : public InFolder {
 protected:
  // Goes on from what the file has, as a collector that takes over does.
  void Append(const std::vector<Event>& events, size_t chunk_events) {
    Collected earlier;
    std::ofstream(path, std::ios::app).flush();
    TraceReader reader(path);
    reader.ReadAll(earlier);
    TraceWriter writer(path, reader.valid_bytes());
    for (const Event& event : events) {
      writer.OnEvent(event);
      written.push_back(event);
      if (written.size() % chunk_events == 0) writer.Flush();
    }
    writer.Flush();
  }

  bool ReadsBack() const {
    Collected read;
    TraceReader reader(path);
    reader.ReadAll(read);
    return !reader.damaged() && read.events == written;
  }

  // Each field takes one of so many values.
  std::vector<Event> RandomEvents(size_t count, uint32_t values) {
    std::vector<Event> events;
    while (events.size() < count) {
      Event event = GpuEvent(Action::kAllocate, 512 * (random() % values), random() % values);
      event.native_stack = random() % values;
      event.time_us = time_us += random() % 300 - 20;  // Threads' clocks can be out of order.
      events.push_back(event);
    }
    return events;
  }

  Path path = folder() / "a.vrt";
  std::vector<Event> written;
  std::mt19937_64 random{1};
  uint64_t time_us = 0;
};

TEST_F(PackedTraceTest, ReadsBackMoreCallsSizesAndAddressesThanItsTablesHold) {
  Append(RandomEvents(150'000, 60'000), 7001);
  EXPECT_TRUE(ReadsBack());
}

TEST_F(PackedTraceTest, ANewWriterGoesOnWithoutKnowingTheLastOnesTables) {
  for (const uint32_t values : {500, 20, 3000}) Append(RandomEvents(20'000, values), 999);
  EXPECT_TRUE(ReadsBack());
}

TEST_F(PackedTraceTest, AStepThatRepeatsTakesLittleMoreThanItsTimes) {
  const std::vector<Event> step = RandomEvents(1000, 1000);
  std::vector<Event> events;
  for (size_t i = 0; i < 100 * step.size(); ++i) {
    events.push_back(step[i % step.size()]);
    events.back().time_us = time_us += random() % 4;
  }
  Append(events, 1500);
  EXPECT_TRUE(ReadsBack());
  EXPECT_LT(std::filesystem::file_size(path), events.size() * 3 / 4);
}

// The digests were taken from copies of these traces that had a plain record for each event. So
// they catch a change that the packer and the unpacker make together, which a round trip would not.
TEST(PackedEvents, StoredTracesGiveEveryFieldOfEveryEvent) {
  const auto digest = [](const std::string& name) {
    Collected read;
    TraceReader(Path(STORED_TRACES) / ("format3-" + name + ".vrt")).ReadAll(read);
    uint64_t sum = 0;
    for (const Event& event : read.events) {
      std::vector<uint64_t> fields =
          std::apply([](auto... field) { return std::vector{AsStored(field)...}; }, Fields(event));
      // Those that have been added since are absent from these traces.
      for (; fields.size() > 19; fields.pop_back()) EXPECT_EQ(fields.back(), 0);
      for (const uint64_t field : fields) sum = sum * 1'000'003 + field;
    }
    return sum;
  };
  EXPECT_EQ(digest("graphs"), 0x3d2889e1e4f6268e);
  EXPECT_EQ(digest("solver"), 0x47bee0ca6dc09eaa);
  EXPECT_EQ(digest("train"), 0xe44fe7ad4aa30f23);
  EXPECT_EQ(digest("virtual_memory"), 0x360f2357fdfa35d2);
  EXPECT_EQ(digest("worker"), 0xe56e4337d24e62d1);
}

struct Order : RecordSink {
  void OnEvent(const Event& /*event*/) override { text += 'e'; }
  void OnFact(const Fact& /*fact*/) override { text += 'F'; }

  std::string text;
};

TEST(PackedEvents, FactsKeepTheirPlacesAmongEvents) {
  std::string long_run(202, 'e');
  long_run[200] = 'F';
  for (const std::string& order : {"FFeFeeFe"s, "eeeF"s, "F"s, long_run}) {
    ChunkEncoder encoder;
    for (const char kind : order) kind == 'e' ? encoder.Add(Event{}) : encoder.Add(Notice{});
    Order read;
    EXPECT_TRUE(DecodeChunk(encoder.Take(), read));
    EXPECT_EQ(read.text, order);
  }
}

// Two events, of which the first defines all that the second uses.
struct Columns {
  // How many events it gives before it is refused, or -1.
  int RefusedAfter() const {
    std::string body;
    for (const std::string& column : {codes, distances, times, literals, runs}) {
      PutSized(body, column);
    }
    std::string chunk(1, '\0');
    PutSized(chunk, body);
    Collected read;
    return DecodeChunk(chunk + "\7\0"s, read) ? -1 : static_cast<int>(read.events.size());
  }

  std::string codes = "\0\x80\0\x80\0\0\0\0"s;
  std::string distances = "\0\0\1\0"s;
  std::string times = "\2\2";
  std::string literals = "\1\1\x40\0\x20"s;
  std::string runs = "\1";
};

TEST(PackedEvents, RefusesWhatRefersToNothing) {
  EXPECT_EQ(Columns{}.RefusedAfter(), -1);
  EXPECT_EQ(Columns{.codes = "\0\x80\0\x80\1\0\0\0"s}.RefusedAfter(), 1);
  EXPECT_EQ(Columns{.codes = "\0\x80\0\x80\0\0\1\0"s}.RefusedAfter(), 1);
  EXPECT_EQ(Columns{.codes = "\1\x80\0\x80\1\0\0\0"s}.RefusedAfter(), 0);
  EXPECT_EQ(Columns{.distances = "\0\0\2\0"s}.RefusedAfter(), 1);
}

TEST(PackedEvents, ADefinitionIsTheNextOrStartsItsTableAfresh) {
  // Three events define the calls 0, 1 and one more, and a fourth uses call 1.
  const auto with_third = [](char index) {
    return Columns{.codes = "\0\x80\0\x80\1\x80\0\0"s + index + "\x80\0\0\1\0\0\0"s,
                   .distances = "\0\0\1\0\1\0\1\0"s,
                   .times = "\2\2\2\2",
                   .literals = "\1\1\x40\0\x20\1\1\1\1"s};
  };
  EXPECT_EQ(with_third(2).RefusedAfter(), -1);
  EXPECT_EQ(with_third(1).RefusedAfter(), 2);
  EXPECT_EQ(with_third(0).RefusedAfter(), 3);
}

TEST(PackedEvents, RefusesColumnsThatRunOut) {
  EXPECT_EQ(Columns{.codes = "\0\x80\0\x80"s}.RefusedAfter(), 0);
  EXPECT_EQ(Columns{.distances = "\0\0\1\0\0"s}.RefusedAfter(), 0);
  EXPECT_EQ(Columns{.times = "\2"}.RefusedAfter(), 1);
  EXPECT_EQ(Columns{.literals = "\1\1\x40\0"s}.RefusedAfter(), 0);
  EXPECT_EQ(Columns{.runs = "\3"}.RefusedAfter(), 0);
}

}  // namespace
}  // namespace vramtrace
