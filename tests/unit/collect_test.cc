#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>

#include <thread>

#include "collect/process_drain.h"
#include "run/read_process.h"
#include "support.h"

namespace vramtrace {
namespace {

using protocol::Ring;

// Plays the shim's part, with one thread. The address of its n-th event is n.
class CollectTest : public InFolder {
 protected:
  CollectTest() {
    std::filesystem::create_directory(rings);
    WriteFile(trace, "");
    page_file.emplace(rings / "pid7.process", O_RDWR | O_CREAT);
    page_file->TryLock(LOCK_EX);
    page_file->Truncate(sizeof(protocol::ProcessPage));
    page_mapping = page_file->MapShared(sizeof(protocol::ProcessPage), true);
    page().ring_bytes = protocol::kMinRingBytes;
    page().pid = 7;
    page().magic = protocol::kProcessPageMagic;
    StartRing();
  }

  protocol::ProcessPage& page() const {
    return *static_cast<protocol::ProcessPage*>(page_mapping.get());
  }
  Ring ring() const { return {ring_mapping.get(), protocol::kMinRingBytes}; }

  void StartRing() {
    constexpr size_t kBytes = protocol::kRingHeaderBytes + protocol::kMinRingBytes;
    const File file(rings / ("pid7." + std::to_string(ring_count++) + ".ring"), O_RDWR | O_CREAT);
    file.Truncate(kBytes);
    if (ring_mapping != nullptr) ring().Seal();
    ring_mapping = file.MapShared(kBytes, true);
  }

  void Record(int count) {
    for (int i = 0; i < count; ++i) {
      const Event event = GpuEvent(Action::kAllocate, recorded++, 1);
      while (ring().Write(protocol::RecordKind::kEvent, &event, sizeof(event)) !=
             Ring::WriteResult::kWritten) {
        StartRing();
      }
    }
  }

  void Die(protocol::ProcessState state) {
    page().state = state;
    page_mapping.reset();
    page_file.reset();
  }

  std::unique_ptr<ProcessDrain> NewDrain() {
    return std::make_unique<ProcessDrain>(
        RingReader::Open(rings / "pid7.process", RingReader::kCollector), trace, symbolizer);
  }

  static void DrainToEnd(ProcessDrain& drain) {
    while (!drain.finished()) drain.Step();
    drain.rings().RemovePage();
  }

  // A reader must get every event once, in order.
  Outcome ExpectAllEvents(Collected&& read = {}) {
    const Outcome outcome = ReadProcess(trace, symbolizer, read);
    EXPECT_EQ(read.events.size(), recorded);
    uint64_t expected = 0;
    EXPECT_TRUE(
        std::all_of(read.events.begin(), read.events.end(),
                    [&expected](const Event& event) { return event.address == expected++; }));
    EXPECT_EQ(std::count(read.facts.begin(), read.facts.end(),
                         Fact(ProcessInfo{.pid = 7,
                                          .rank = 0,
                                          .host = "",
                                          .directory = "",
                                          .command = "",
                                          .command_form = CommandForm::kMasked})),
              1);
    return outcome;
  }

  Path rings = folder() / "rings-node";
  Path trace = folder() / "pid7.vrt";
  std::optional<File> page_file;
  Mapping page_mapping;
  Mapping ring_mapping;
  int ring_count = 0;
  uint64_t recorded = 0;
  Symbolizer symbolizer;
};

TEST_F(CollectTest, AReaderNeedsNoCollector) {
  Record(1000);
  EXPECT_EQ(ExpectAllEvents().state, Outcome::kRunning);
  Die(protocol::ProcessState::kRunning);
  EXPECT_EQ(ExpectAllEvents().state, Outcome::kKilled);
}

TEST_F(CollectTest, AnUnfinishedSlotIsSkippedOnlyOnceItsProcessIsDead) {
  Record(3);
  static_cast<protocol::RingHeader*>(ring_mapping.get())->head += 2;
  Record(3);
  Collected early;
  ReadProcess(trace, symbolizer, early);
  EXPECT_EQ(early.events.size(), 3);
  Die(protocol::ProcessState::kRunning);
  DrainToEnd(*NewDrain());
  EXPECT_EQ(ExpectAllEvents().state, Outcome::kKilled);
}

TEST_F(CollectTest, ACollectorCanBeKilledAtAnyStepAndReplaced) {
  for (int steps = 0; steps < 12; ++steps) {
    Record(37 * steps + 1);
    const auto drain = NewDrain();
    for (int i = 0; i < steps; ++i) drain->Step();
    // It dies with a chunk half written.
    if (steps > 0) std::ofstream(trace, std::ios::app) << std::string_view("\x40\0\0\0half", 8);
    ExpectAllEvents();
  }
  Die(protocol::ProcessState::kExited);
  DrainToEnd(*NewDrain());
  EXPECT_TRUE(ExpectAllEvents().complete());
  EXPECT_TRUE(std::filesystem::is_empty(rings));
}

TEST_F(CollectTest, AReaderThatTheCollectorOvertakesGoesBackToTheTrace) {
  struct Overtaken : Collected {
    void OnEvent(const Event& event) override {
      Collected::OnEvent(event);
      if (events.size() == 100) interrupt();
    }
    std::function<void()> interrupt;
  } read;
  read.interrupt = [this] { DrainToEnd(*NewDrain()); };
  Record(1000);
  Die(protocol::ProcessState::kExited);
  EXPECT_TRUE(ExpectAllEvents(std::move(read)).complete());
}

TEST_F(CollectTest, WhatTheCollectorAddsMakesNoEventComeTwice) {
  Collected read;
  ProcessReader reader(trace, symbolizer, read);
  const auto drain = NewDrain();
  drain->Add(StoringLine{1, "a.py", 3});
  drain->Add(HostSample{1, 2, 3});
  Record(10);
  reader.ReadAll();
  Die(protocol::ProcessState::kExited);
  DrainToEnd(*drain);
  reader.ReadAll();
  EXPECT_EQ(read.events.size(), 10);
}

TEST_F(CollectTest, DrainsWhileTheProcessWrites) {
  const auto drain = NewDrain();
  std::jthread process([this] {
    Record(100'000);
    page().lost_events = 5;
    Die(protocol::ProcessState::kExited);
  });
  DrainToEnd(*drain);
  process.join();
  const Outcome outcome = ExpectAllEvents();
  EXPECT_EQ(outcome.lost_events, 5);
  EXPECT_FALSE(outcome.complete());
}

TEST_F(CollectTest, RingsThatDoNotContinueTheTraceAreNotCalledComplete) {
  Record(600);
  const auto drain = NewDrain();
  for (int i = 0; i < 3; ++i) drain->Step();
  Die(protocol::ProcessState::kExited);
  WriteFile(trace, "");
  Collected read;
  EXPECT_EQ(ReadProcess(trace, symbolizer, read).state, Outcome::kCut);
}

}  // namespace
}  // namespace vramtrace
