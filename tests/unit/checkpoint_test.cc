// Whatever befalls a trace with checkpoints, its views are those of a plain replay of its records.
#include <fcntl.h>
#include <gmock/gmock.h>

#include <map>
#include <random>

#include "analysis/resume.h"
#include "analysis/second_pass.h"
#include "format/json.h"
#include "support.h"
#include "targets.h"
#include "trace/framing.h"
#include "trace/thinned_copy.h"
#include "trace/writer.h"
#include "views/leaks.h"
#include "views/lines.h"
#include "views/live.h"
#include "views/summary.h"

namespace vramtrace {
namespace {

using fuzz::Record;
using testing::HasSubstr;

// Calls of every kind at random, on few addresses, around a loop that leaks.
std::vector<Record> RandomProgram(std::mt19937& random) {
  constexpr uint32_t kLines = 12;
  const auto below = [&random](size_t limit) { return static_cast<uint32_t>(random() % limit); };
  std::vector<Record> records = {ProcessInfo{7, 0, 1'700'000'000'000'000, "node", "/home", "train"},
                                 Code{"train.py", "main"}, Name{"pool"}, Label{"step"},
                                 Label{"rare"}};
  for (uint32_t line = 1; line <= kLines; ++line)
    records.emplace_back(Frame{0, FrameKind::kPython, 1, line, line});
  constexpr std::array kApis = {Api::kTorch,      Api::kTorch, Api::kCudaRuntime,
                                Api::kCudaDriver, Api::kPool,  Api::kMetal};
  constexpr std::array kOthers = {
      Action::kAllocateFailed, Action::kFreeFailed, Action::kDescribe,     Action::kMap,
      Action::kUnmap,          Action::kRetain,     Action::kPlanAllocate, Action::kPlanFree,
      Action::kLaunch,         Action::kMark,       Action::kBeginRegion,  Action::kEndRegion,
      Action::kDestroyContext, Action::kSample,     Action::kCreateContext};
  uint32_t shapes = 0;
  for (uint64_t number = 1, time_us = 0; number <= 6000; ++number) {
    time_us += 1 + below(below(100) == 0 ? 100'000 : 100);
    if (below(40) == 0) {
      const int64_t length = 1 + below(20);
      records.emplace_back(Shape{static_cast<uint64_t>(4 * length), 4, 6, {length}, {}});
      ++shapes;
    }
    if (below(200) == 0) records.emplace_back(HostSample{time_us, below(1 << 30), 1 << 30});
    if (below(200) == 0) {
      records.emplace_back(DeviceSample{time_us, DeviceKind::kCuda, 0, SampleReach::kProcess,
                                        below(1 << 20), 1 << 20, 1 << 30});
    }
    Event event =
        GpuEvent(below(2) == 0 ? Action::kAllocate : Action::kFree, uint64_t{1 + below(12)} << 12,
                 uint64_t{1 + below(8)} << 9, kApis.at(below(kApis.size())));
    if (below(6) == 0) event.action = kOthers.at(below(kOthers.size()));
    event.python_stack = 2 + below(kLines - 1);
    event.shape = below(shapes + 1);
    event.thread = below(3);
    event.device_index = static_cast<int16_t>(below(8) / 7);
    event.context = IsDriver(event.api) ? below(3) : 0;
    event.name = event.api == Api::kPool ? 1 : 0;
    event.object =
        protocol::IsMark(event.action) ? 1 + below(8) / 7 : uint64_t{1 + below(12)} << 12;
    if (event.api == Api::kCudaDriver) event.memory = Memory::kPhysical;
    if (event.api == Api::kMetal) event.memory = Memory::kOverlay;
    if (event.api == Api::kCudaRuntime && below(3) == 0) event.memory = Memory::kStreamOrdered;
    if (number % 50 == 0) {
      event = GpuEvent(Action::kAllocate, number << 20, 1 << 20, Api::kTorch);
      event.python_stack = 1;
    }
    event.time_us = time_us;
    records.emplace_back(event);
  }
  records.emplace_back(End{Ending::kExited, 1});
  return records;
}

std::vector<Record> RecordsOf(const Path& trace) {
  struct All : RecordSink {
    void OnEvent(const Event& event) override { records.emplace_back(event); }
    void OnFact(const Fact& fact) override { records.emplace_back(fact); }

    std::vector<Record> records;
  } all;
  TraceReader(trace).ReadAll(all);
  return all.records;
}

class CheckpointTest : public InFolder, public testing::WithParamInterface<uint32_t> {
 protected:
  // The stored traces take turns with random programs.
  std::vector<Record> Program() {
    std::vector<Path> stored = ListBySuffix(STORED_TRACES, ".vrt");
    std::erase_if(stored, [](const Path& path) { return path.native().ends_with("thinned.vrt"); });
    return GetParam() % 2 == 0 ? RandomProgram(random)
                               : RecordsOf(stored.at(GetParam() / 2 % stored.size()));
  }

  // Plays the collector, which is killed now and then. Each checkpoint comes from the one before.
  void Write(bool thins) {
    const std::vector<Record> records = Program();
    TraceWriter plain_writer(folder() / "plain", 0);
    WriteFile(trace, "");
    std::optional<TraceWriter> writer(std::in_place, trace, 0);
    for (size_t i = 0; i < records.size(); ++i) {
      for (TraceWriter* either : {&plain_writer, &*writer}) {
        if (const auto* event = std::get_if<Event>(&records[i])) either->OnEvent(*event);
        if (const auto* fact = std::get_if<Fact>(&records[i])) either->OnFact(*fact);
      }
      if (random() % (1 + records.size() / 30) != 0 && i + 1 < records.size()) continue;
      plain_writer.Flush();
      writer->Flush();
      plain_ends[writer->offset()] = plain_writer.offset();
      if (random() % 2 == 0) AddCheckpoint(*writer);
      if (thins && random() % 4 == 0 && i < records.size() * 3 / 4) Thin(*writer);
      if (random() % 5 == 0) writer.emplace(KillAndTakeOver(writer->offset()));
    }
    plain = ReadFile(folder() / "plain");
    written = ReadFile(trace);
    index = CheckpointIndex::Find(File(trace, O_RDONLY));
  }

  void AddCheckpoint(TraceWriter& writer) {
    ProcessAnalysis process = ProcessAnalysis::Unread(trace, {});
    ProcessReader reader(trace, symbolizer, *process.replay);
    Resume(reader, process);
    reader.ReadAll();
    writer.Add(
        {0, reader.trace().offset(), reader.trace().events(), process.replay->latest_time_us()},
        format::Compress(SaveState(reader, process)));
  }

  void Thin(TraceWriter& writer) const {
    const std::unique_ptr<ThinnedCopy> copy = ThinnedCopy::Begin(trace);
    if (copy == nullptr) return;
    while (!copy->Step()) {
    }
    writer.ContinueIn(copy->TakeFile(), copy->dropped_bytes());
  }

  // It dies in the middle of a checkpoint.
  TraceWriter KillAndTakeOver(uint64_t offset) {
    const std::string torn = FrameCheckpoint({{offset, offset}}, format::Compress("state"));
    File(trace, O_WRONLY | O_APPEND).Write(torn.substr(0, random() % torn.size()));
    Collected ignored;
    Annotator annotator(symbolizer, ignored);
    TraceReader reader(trace);
    ResumeReading(reader, annotator);
    reader.ReadAll(annotator);
    EXPECT_FALSE(reader.damaged());
    EXPECT_EQ(reader.offset(), offset);
    return {trace, reader.valid_bytes(), reader.index()};
  }

  static json::Json Figures(const std::string& view) {
    json::Json figures = json::Json::parse(view);
    figures.erase("dropped_events");
    json::Json notes = json::Json::array();
    for (const std::string note : figures["notes"]) {
      if (note.find("--max-size") == std::string::npos) notes.push_back(note);
    }
    figures["notes"] = notes;
    return figures;
  }

  // By name. A moment that is gone has no entry.
  std::map<std::string, json::Json> Views(std::string_view bytes) const {
    WriteFile(trace, bytes);
    const Analysis analysis = Analyze(FindRun(trace), {});
    std::map<std::string, json::Json> views = {{"summary", Figures(SummaryJson(analysis))},
                                               {"lines", Figures(LinesJson(analysis))},
                                               {"leaks", Figures(LeaksJson(analysis))}};
    const auto add_live = [&views](const std::string& name, const Analysis& of, const Moment& at) {
      views[name] = Figures(LiveJson(of, {at, GroupBy::kKeeper}));
    };
    for (const Moment::Kind kind : {Moment::kEnd, Moment::kPeak, Moment::kOutOfMemory})
      add_live(fmt::format("live {}", static_cast<int>(kind)), analysis, {kind});
    for (uint64_t fifth = 1; fifth < 5; ++fifth) {
      try {
        const uint64_t time_us = analysis.processes.at(0).replay->latest_time_us() * fifth / 5;
        add_live(fmt::format("time {}", fifth), analysis, {Moment::kAfter, time_us});
      } catch (const MomentGone&) {
        EXPECT_TRUE(index.is_thinned());
      }
      try {
        const Analysis at_mark = Analyze(FindRun(trace), {.until = MarkName{"step", 20 * fifth}});
        add_live(fmt::format("mark {}", fifth), at_mark, {});
      } catch (const MomentGone&) {
        EXPECT_TRUE(index.is_thinned());
      }
    }
    return views;
  }

  void ExpectSameViews(std::string_view bytes, std::string_view plain_bytes) const {
    const std::map<std::string, json::Json> expected = Views(plain_bytes);
    for (const auto& [name, figures] : Views(bytes))
      EXPECT_EQ(json::Json::diff(expected.at(name), figures), json::Json::array()) << name;
  }

  void Damage(std::string& bytes, const Checkpoint& checkpoint, bool anywhere) {
    const uint64_t position = checkpoint.offset - index.dropped_bytes;
    WriteFile(trace, written);
    const uint64_t size = CheckpointBytesAt(File(trace, O_RDONLY), position);
    const uint64_t within = random() % 2 == 0 ? random() % 28 : random() % size;
    char& byte = bytes.at(position + (anywhere ? within : size / 2));
    byte = static_cast<char>(static_cast<uint8_t>(byte) ^ (1 + random() % 255));
  }

  Path trace = folder() / "pid7.vrt";
  std::mt19937 random{GetParam()};
  Symbolizer symbolizer;
  std::string plain;
  std::string written;
  CheckpointIndex index;
  std::map<uint64_t, uint64_t> plain_ends;  // By the offset of the same chunk's end in `written`.
};

TEST_P(CheckpointTest, GivesAFullReplaysFiguresWholeCutOrDamaged) {
  for (const bool thins : {false, true}) {
    SCOPED_TRACE(thins ? "thinned" : "not thinned");
    plain_ends.clear();
    Write(thins);
    ASSERT_GE(index.checkpoints.size(), 2);
    ExpectSameViews(written, plain);

    std::string damaged = written;
    Damage(damaged, index.checkpoints.back(), true);
    ExpectSameViews(damaged, plain);
    damaged = written;
    Damage(damaged, index.checkpoints.at(random() % index.checkpoints.size()), true);
    ExpectSameViews(damaged, plain);

    const uint64_t first = index.checkpoints.at(1).offset - index.dropped_bytes;
    const uint64_t cut = first + random() % (written.size() - first);
    const uint64_t plain_cut = std::prev(plain_ends.upper_bound(cut + index.dropped_bytes))->second;
    ExpectSameViews(written.substr(0, cut), plain.substr(0, plain_cut));
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, CheckpointTest, testing::Range(0U, 16U));

class ThinnedTraceTest : public CheckpointTest {};

TEST_P(ThinnedTraceTest, SaysWhatIsLostIfAllItsCheckpointsAre) {
  Write(true);
  ASSERT_TRUE(index.is_thinned());
  std::string damaged = written;
  for (const Checkpoint& checkpoint : index.checkpoints) Damage(damaged, checkpoint, false);
  WriteFile(trace, damaged);
  const Analysis analysis = Analyze(FindRun(trace), {});
  EXPECT_FALSE(analysis.complete);
  EXPECT_TRUE(analysis.processes.at(0).accounts.empty());
  EXPECT_THAT(analysis.processes.at(0).failure,
              HasSubstr(fmt::format("first {} events are gone", index.checkpoints.front().events)));
}

TEST_P(ThinnedTraceTest, ASecondPassBeginsWithTheBlocksThatWereThere) {
  Write(true);
  ASSERT_TRUE(index.is_thinned());
  const Analysis analysis = Analyze(FindRun(trace), {});
  const ProcessAnalysis& process = analysis.processes.at(0);
  uint64_t bytes = 0;
  ReplayAgain(analysis, process, [&bytes](const Change& change) {
    if (change.block.device != kGpu || !change.block.In(Layer::kInUse)) return;
    if (change.kind == Change::kAdded) bytes += change.block.bytes;
    if (change.kind == Change::kRemoved) bytes -= change.block.bytes;
  });
  EXPECT_EQ(bytes, process.replay->ledger().accounts().at(kGpu)[Layer::kInUse].totals().live_bytes);
  EXPECT_TRUE(process.is_answered_in_part);
  EXPECT_THROW(TakeSnapshots(analysis, process, {Moment::kAfter, 1000}), MomentGone);
}

TEST_P(ThinnedTraceTest, AReaderFollowsAThinningUnlessTwoOvertakeIt) {
  WriteFile(trace, "");
  TraceWriter writer(trace, 0);
  TraceReader prompt(trace);
  TraceReader late(trace);
  Collected read;
  uint64_t events = 0;
  for (int chunk = 0; chunk < 40; ++chunk) {
    for (int i = 0; i < 100; ++i) writer.OnEvent(GpuEvent(Action::kFree, ++events));
    writer.Flush();
    AddCheckpoint(writer);
    Thin(writer);
    prompt.ReadAll(read);
  }
  ASSERT_EQ(read.events.size(), events);
  EXPECT_EQ(read.events.back().address, events);
  EXPECT_THROW(late.ReadAll(read), Overtaken);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ThinnedTraceTest, testing::Values(0U, 2U));

}  // namespace
}  // namespace vramtrace
