#include <gmock/gmock.h>
#include <sys/resource.h>

#include <random>

#include "run/read_process.h"
#include "support.h"
#include "trace/format.h"
#include "trace/reader.h"
#include "trace/writer.h"

namespace vramtrace {
namespace {

using testing::ElementsAre;
using namespace std::string_view_literals;

std::vector<Fact> OneFactOfEachKind() {
  return {ProcessInfo{41, -1, 1'700'000'000'000'000, "node", "/project", "python a.py", 40,
                      1'600'000'000'000'000},
          Module{"/lib/a.so", std::string("\0\xff", 2)},
          Code{"größe.py", "<module>"},
          Frame{0, FrameKind::kPython, 1, 12, 7},
          Shape{24, 4, -1, {2, 3}, {1, 2}},
          Notice{"something"},
          AddressSymbols{1, UINT64_MAX, {{"f", "/a.cc", 3}, {"", "", 0}}, Missing::kOtherBuild},
          SourceLine{"/a.cc", 3, "f();", Missing::kChanged},
          Progress{2, 100, 7},
          Name{"cuMemCreate"},
          DeviceIdentity{DeviceKind::kHip, 3, "0000:03:00.0", "/lib/libamdhip64.so.6"},
          DeviceSample{9, DeviceKind::kCuda, 1, SampleReach::kProcess, 10, 20, 30},
          HostSample{9, 40, 50},
          Label{"epoch"},
          Cell{"/tmp/ipykernel_1/2.py", "In[3]", 4, "x = f()\n"},
          Member{3, "attention", "Attention"},
          KeeperStep{2, StepKind::kLocal, "history", "main", "/train.py", 7},
          StoringLine{3, "/train.py", 12},
          LateRank{5},
          DeviceFacts{DeviceKind::kCuda, 2, "A GPU", "9.0", 132, 80, "580.1"},
          End{Ending::kExecuted, 4, 1500}};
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
      if (i % 10 != 0) continue;
      writer.Flush();
      chunk_ends.push_back(std::filesystem::file_size(path));
    }
    for (const Fact& fact : written.facts = OneFactOfEachKind()) writer.OnFact(fact);
    writer.Flush();
    bytes = ReadFile(path);
  }

  // The events of the chunks that lie wholly before that byte.
  std::vector<Event> EventsBefore(size_t offset) const {
    const auto chunks = std::count_if(chunk_ends.begin(), chunk_ends.end(),
                                      [offset](size_t end) { return end <= offset; });
    return {written.events.begin(), written.events.begin() + 10 * chunks};
  }

  Outcome Read(std::string_view contents, Collected& read) const {
    WriteFile(path, contents);
    Symbolizer symbolizer;
    return ReadProcess(path, symbolizer, read);
  }

  Path path = folder() / "a.vrt";
  Collected written;
  std::string bytes;
  std::vector<size_t> chunk_ends;  // Of those with events.
};

TEST_F(TraceTest, ReadsBackEveryFieldOfEveryRecord) {
  ASSERT_EQ(written.facts.size(),
            std::variant_size_v<Fact> - 1);  // All but Thinned, which ends the reading.
  Collected read;
  TraceReader reader(path);
  reader.ReadAll(read);
  EXPECT_EQ(read.events, written.events);
  EXPECT_EQ(read.facts, written.facts);
  EXPECT_EQ(reader.end(), (End{Ending::kExecuted, 4, 1500}));
}

TEST_F(TraceTest, CanBeFollowedAsItGrowsByteByByte) {
  WriteFile(path, "");
  Collected read;
  TraceReader reader(path);
  for (const char byte : bytes) {
    ASSERT_FALSE(reader.end());
    std::ofstream(path, std::ios::app) << byte;
    reader.ReadAll(read);
    ASSERT_FALSE(reader.damaged());
    ASSERT_EQ(read.events, EventsBefore(std::filesystem::file_size(path)));
  }
  EXPECT_EQ(read.events, written.events);
  EXPECT_TRUE(reader.end());
}

TEST_F(TraceTest, CutAtAnyByteItOpensUpToTheCutAndSaysSo) {
  for (size_t size = 0; size < bytes.size(); ++size) {
    Collected read;
    ASSERT_EQ(Read(bytes.substr(0, size), read).state, Outcome::kCut) << size;
    ASSERT_EQ(read.events, EventsBefore(size)) << size;
  }
}

TEST_F(TraceTest, DamagedAtAnyByteItOpensUpToTheDamageAndSaysSo) {
  for (size_t i = format::kHeaderBytes; i < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] = static_cast<char>(~damaged[i]);
    Collected read;
    ASSERT_EQ(Read(damaged, read).state, Outcome::kDamaged) << i;
    ASSERT_EQ(read.events, EventsBefore(i)) << i;
    ASSERT_TRUE(read.facts.empty()) << i;
  }
}

TEST_F(TraceTest, ADamagedHeaderIsRefusedByName) {
  for (size_t i = 0; i < format::kHeaderBytes; ++i) {
    std::string damaged = bytes;
    damaged[i] = static_cast<char>(~damaged[i]);
    Collected read;
    EXPECT_THAT([&] { Read(damaged, read); },
                testing::ThrowsMessage<Error>(
                    testing::HasSubstr(i < format::kMagic.size() ? "a.vrt is not a vramtrace trace"
                                                                 : "a.vrt has trace format")));
  }
}

TEST_F(TraceTest, AnOlderFormatIsRefusedByName) {
  for (const int version : {1, 2}) {
    bytes[format::kMagic.size()] = static_cast<char>(version);
    Collected read;
    EXPECT_THAT([&] { Read(bytes, read); },
                testing::ThrowsMessage<UnsupportedFormat>(testing::HasSubstr(
                    fmt::format("a.vrt has trace format {}, which is too old", version))));
    EXPECT_TRUE(read.events.empty());
  }
}

TEST_F(TraceTest, AMalformedRecordIsDamageAndThoseBeforeItAreDelivered) {
  const auto content = "\x07\x03\x02hi\x01\x00"sv;  // A Notice, and a record with the unused tag 1.
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(127, '\0');
  frame.resize(
      ZSTD_compress2(zstd.get(), frame.data(), frame.size(), content.data(), content.size()));
  const std::string size{static_cast<char>(frame.size()), 0, 0, 0};
  Collected read;
  EXPECT_EQ(Read(bytes.substr(0, chunk_ends.back()) + size + frame, read).state, Outcome::kDamaged);
  EXPECT_EQ(read.events, written.events);
  EXPECT_THAT(read.facts, ElementsAre(Fact(Notice{"hi"})));
}

TEST_F(TraceTest, AChunkWithoutAChecksumIsDamage) {
  // A frame with one raw block, which holds an End record.
  const auto chunk = "\x0c\0\0\0\x28\xb5\x2f\xfd\x20\x03\x19\0\0\x0b\x01\x01"sv;
  Collected read;
  EXPECT_EQ(Read(bytes.substr(0, format::kHeaderBytes).append(chunk), read).state,
            Outcome::kDamaged);
}

TEST_F(TraceTest, ATinyFileThatClaimsTheLargestChunkTakesNoMemory) {
  // A frame with one empty block and a checksum, whose header says 64 MiB.
  const auto chunk = "\x10\0\0\0\x28\xb5\x2f\xfd\xa4\0\0\0\x04\x01\0\0\x99\xe9\xd8\x51"sv;
  const auto exit_with_mebibytes_taken = [&] {
    rusage before{};
    rusage after{};
    Collected read;
    getrusage(RUSAGE_SELF, &before);
    Read(bytes.substr(0, format::kHeaderBytes).append(chunk), read);
    getrusage(RUSAGE_SELF, &after);
    _exit(static_cast<int>((after.ru_maxrss - before.ru_maxrss) / 1024));
  };
  EXPECT_EXIT(
      exit_with_mebibytes_taken(),
      [](int status) { return WIFEXITED(status) && WEXITSTATUS(status) < 32; }, "");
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

TEST(Codec, RefusesANumberThatDoesNotFitItsField) {
  Collected read;
  EXPECT_TRUE(DecodeChunk("\x0b\x02\xff\x01", read));
  EXPECT_FALSE(DecodeChunk("\x0b\x02\x81\x02", read));  // 257 would pass for "exited".
  EXPECT_TRUE(DecodeChunk("\x0a\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", read));
  EXPECT_FALSE(DecodeChunk("\x0a\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", read));
}

TEST(Codec, RefusesAStringOrAListBeyondItsLimit) {
  Collected read;
  EXPECT_TRUE(DecodeChunk("\x07\x83\x80\x01\x80\x80\x01" + std::string(16384, 'x'), read));
  EXPECT_FALSE(DecodeChunk("\x07\x84\x80\x01\x81\x80\x01" + std::string(16385, 'x'), read));
  EXPECT_TRUE(DecodeChunk("\x06\x85\x20\1\1\1\x80\x20" + std::string(4096, '\1'), read));
  EXPECT_FALSE(DecodeChunk("\x06\x86\x20\1\1\1\x81\x20" + std::string(4097, '\1'), read));
}

TEST(Codec, WritesNothingThatItWouldRefuse) {
  const auto symbols = [](size_t extra) {
    AddressSymbols record{1, 2, std::vector<Symbol>(format::kMaxListLength + extra)};
    record.symbols[0].function.assign(format::kMaxStringBytes + extra, 'f');
    return Fact(record);
  };
  ChunkEncoder encoder;
  encoder.Add(symbols(1));
  Collected read;
  ASSERT_TRUE(DecodeChunk(encoder.Take(), read));
  EXPECT_THAT(read.facts, ElementsAre(symbols(0)));
}

}  // namespace
}  // namespace vramtrace
