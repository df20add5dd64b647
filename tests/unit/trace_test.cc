#include <gmock/gmock.h>

#include <random>

#include "replay/replay.h"
#include "support.h"
#include "trace/format.h"
#include "trace/reader.h"
#include "trace/writer.h"
#include "views/device_log.h"

namespace vramtrace {
namespace {

using testing::ElementsAre;
using namespace std::string_view_literals;

std::vector<Fact> OneFactOfEachKind() {
  return {ProcessInfo{41, -1, 1'700'000'000'000'000, "node", "/project", "python a.py"},
          Module{"/lib/a.so", std::string("\0\xff", 2)},
          Code{"größe.py", "<module>"},
          Frame{0, FrameKind::kPython, 1, 12},
          Shape{24, 4, -1, {2, 3}, {1, 2}},
          Notice{"something"},
          AddressSymbols{1, UINT64_MAX, {{"f", "/a.cc", 3}, {"", "", 0}}},
          SourceLine{"/a.cc", 3, "f();"},
          Progress{2, 100, 7},
          Name{"cuMemCreate"},
          DeviceIdentity{DeviceKind::kHip, 3, "0000:03:00.0", "/lib/libamdhip64.so.6"},
          DeviceSample{9, DeviceKind::kCuda, 1, SampleReach::kProcess, 10, 20, 30},
          HostSample{9, 40, 50},
          End{Ending::kExecuted}};
}

class TraceTest : public InFolder {
 protected:
  // Three chunks of ten events, and then the facts.
  TraceTest() {
    std::mt19937_64 random(1);
    TraceWriter writer(path, 0);
    for (int i = 1; i <= 30; ++i) {
      Event event = GpuEvent(Action::kAllocate, random(), random());
      event.time_us = random();
      event.status = static_cast<int16_t>(random());
      event.device_index = static_cast<int16_t>(random());
      event.native_stack = event.python_stack = event.shape = event.thread = UINT32_MAX - i;
      // Zeros at the end are not written, so events end at different fields.
      const auto sometimes = [&random] { return random() % 2 == 0 ? 0 : random(); };
      event.name = static_cast<uint16_t>(sometimes());
      event.context = static_cast<uint32_t>(sometimes());
      event.memory = static_cast<Memory>(sometimes());
      event.flags = static_cast<uint8_t>(sometimes());
      event.stream = sometimes();
      event.object = sometimes();
      event.offset = sometimes();
      written.OnEvent(event);
      writer.OnEvent(event);
      if (i % 10 == 0) writer.Flush();
    }
    for (const Fact& fact : written.facts = OneFactOfEachKind()) writer.OnFact(fact);
    writer.Flush();
    bytes = ReadFile(path);
  }

  void ExpectWholeChunksOnly(const Collected& read) const {
    ASSERT_EQ(read.events.size() % 10, 0);
    ASSERT_TRUE(std::equal(read.events.begin(), read.events.end(), written.events.begin()));
  }

  Path path = folder() / "a.vrt";
  Collected written;
  std::string bytes;
};

TEST_F(TraceTest, ReadsBackEveryFieldOfEveryRecord) {
  ASSERT_EQ(written.facts.size(), std::variant_size_v<Fact>);
  Collected read;
  TraceReader reader(path);
  reader.ReadAll(read);
  EXPECT_EQ(read.events, written.events);
  EXPECT_EQ(read.facts, written.facts);
  EXPECT_EQ(reader.ending(), Ending::kExecuted);
}

TEST_F(TraceTest, CanBeFollowedAsItGrowsByteByByte) {
  WriteFile(path, "");
  Collected read;
  TraceReader reader(path);
  for (const char byte : bytes) {
    ASSERT_FALSE(reader.ending());
    std::ofstream(path, std::ios::app) << byte;
    reader.ReadAll(read);
    ASSERT_FALSE(reader.damaged());
    ExpectWholeChunksOnly(read);
  }
  EXPECT_EQ(read.events, written.events);
  EXPECT_TRUE(reader.ending());
}

TEST_F(TraceTest, ADamagedByteNeverYieldsAWrongRecord) {
  for (size_t i = format::kHeaderBytes; i < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] = static_cast<char>(~damaged[i]);
    WriteFile(path, damaged);
    Collected read;
    TraceReader reader(path);
    reader.ReadAll(read);
    ExpectWholeChunksOnly(read);
    ASSERT_FALSE(reader.ending()) << "at byte " << i;
  }
}

TEST(Codec, SkipsKindsAndFieldsOfALaterRelease) {
  Collected read;
  // Kind 99; a Notice with a field too many; a Progress with two too few.
  ASSERT_TRUE(
      DecodeChunk("\x63\x02??"
                  "\x07\x04\x02hi\x05"
                  "\x0a\x01\x09"sv,
                  read));
  EXPECT_THAT(read.facts, ElementsAre(Fact(Notice{"hi"}), Fact(Progress{9, 0, 0})));
}

TEST(Codec, RefusesLengthsBeyondItsInput) {
  Collected read;
  EXPECT_FALSE(DecodeChunk("\x07\x7f", read));
  EXPECT_FALSE(DecodeChunk("\x06\x08\x00\x00\x00\xff\xff\xff\xff\x0f"sv, read));
  EXPECT_TRUE(read.facts.empty());
}

// The sanitizers are the judge of this one.
TEST(Codec, ScrambledRecordsAreRefusedOrReplayedSafely) {
  ChunkEncoder encoder;
  for (const Fact& fact : OneFactOfEachKind()) encoder.Add(fact);
  for (const Action action : {Action::kAllocate, Action::kFree, Action::kFreeFailed}) {
    Event event = GpuEvent(action, 64, 24, Api::kTorch);
    event.python_stack = event.shape = 1;
    encoder.Add(event);
  }
  const std::string valid = encoder.Take();
  std::mt19937 random(2);
  int refused = 0;
  int logged = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string scrambled = valid;
    for (int i = 0; i < 3; ++i) scrambled[random() % valid.size()] = static_cast<char>(random());
    Replay replay{UserCode()};
    DeviceLog log(replay, {DeviceKind::kCuda, 0}, Layer::kInUse, true, [&](auto) { ++logged; });
    replay.set_observer(&log);
    refused += DecodeChunk(scrambled, replay) ? 0 : 1;
    log.Flush();
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(logged, 100);
}

}  // namespace
}  // namespace vramtrace
