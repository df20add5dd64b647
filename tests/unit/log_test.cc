#include <gmock/gmock.h>

#include <random>

#include "log/device_log.h"
#include "support.h"

namespace vramtrace {
namespace {

using testing::HasSubstr;

class LogTest : public testing::Test {
 protected:
  LogTest() {
    setenv("TZ", "UTC", 1);
    tzset();
    replay.OnFact(ProcessInfo{41, -1, 1'772'373'909'000'000, "", "/project", ""});
    replay.OnFact(Code{"train.py", "main"});
    for (uint64_t line = 1; line <= 20; ++line)
      replay.OnFact(Frame{0, FrameKind::kPython, 1, line});
    replay.set_observer(&log);
  }

  void At(uint32_t line, Event event, uint32_t shape = 0) {
    event.python_stack = line;
    event.shape = shape;
    replay.OnEvent(event);
  }

  const std::string& Finished() {
    log.Flush();
    return text;
  }

  Replay replay{UserCode()};
  std::string text;
  DeviceLog log{
      replay, {DeviceKind::kCuda, 0}, {}, [this](std::string_view more) { text += more; }};
};

TEST_F(LogTest, HasMemTrackersLayout) {
  replay.OnFact(Shape{90 << 20, 4, 6, {30, 3, 512, 512}, {}});
  replay.OnFact(SourceLine{"/project/train.py", 13, "del x"});
  At(12, GpuEvent(Action::kAllocate, 1, 90 << 20, Api::kTorch), 1);
  At(12, GpuEvent(Action::kAllocate, 2, 1 << 20));
  At(13, GpuEvent(Action::kFree, 1, 0, Api::kTorch));
  EXPECT_EQ(
      Finished(),
      R"(GPU Memory Track | 01-Mar-26-14:05:09 | Total Tensor Used Memory:0.0    Mb Total Allocated Memory:0.0    Mb

+ | 1 * Size:(30, 3, 512, 512)    | Memory: 90.0 M | <class 'torch.Tensor'> | torch.float32
+ | 1 * Size:(1048576,)           | Memory: 1.0 M | cudaMalloc           | bytes

At train.py line 12: main                             Total Tensor Used Memory:90.0   Mb Total Allocated Memory:91.0   Mb
   14:05:09.000  reserved 1.0 Mb

- | 1 * Size:(30, 3, 512, 512)    | Memory: 90.0 M | <class 'torch.Tensor'> | torch.float32

At train.py line 13: main                             Total Tensor Used Memory:0.0    Mb Total Allocated Memory:1.0    Mb
   14:05:09.000  reserved 1.0 Mb  # del x

)");
}

TEST_F(LogTest, AScalarIsNeitherZeroNorThreeMegabytes) {
  replay.OnFact(Shape{4, 4, 6, {}, {}});
  At(1, GpuEvent(Action::kAllocate, 1, 512, Api::kTorch), 1);
  EXPECT_THAT(Finished(), HasSubstr("+ | 1 * Size:()                   | Memory: 0.000004 M |"));
}

TEST_F(LogTest, ALineIsNettedAndKeepsItsTemporaryPeak) {
  for (uint64_t i = 1; i <= 20; ++i) At(1, GpuEvent(Action::kAllocate, i, i << 20));
  At(1, GpuEvent(Action::kAllocate, 21, 20 << 20));
  for (uint64_t i = 1; i < 20; ++i) At(1, GpuEvent(Action::kFree, i));
  EXPECT_THAT(Finished(), HasSubstr("Mb\n\n+ | 2 * Size:(20971520,)          | Memory: 40.0 M | "
                                    "cudaMalloc           | bytes\n\nAt"));
  EXPECT_THAT(text, HasSubstr("peak 230.0 Mb"));
}

TEST_F(LogTest, ASteadyLeakFoldsAndEndsWithTheTrueTotal) {
  for (uint64_t step = 1; step <= 10'000; ++step) {
    for (int layer = 0; layer < 4; ++layer) {
      At(1, GpuEvent(Action::kAllocate, 0, step == 7312 ? 777 : 512));
      At(2, GpuEvent(Action::kFree, 0));
    }
    At(3, GpuEvent(Action::kAllocate, step, 1 << 20));
  }
  EXPECT_LT(Finished().size(), 60'000);
  EXPECT_THAT(text, HasSubstr("Size:(777,)"));
  EXPECT_THAT(text, testing::ContainsRegex(
                        "the last 9 entries repeat 7,[0-9]+ more times .net .7\\.1. GiB"));
  EXPECT_THAT(text, testing::EndsWith("reserved 10000.0 Mb\n\n"));
}

TEST(RepeatCollapser, UnfoldsToExactlyWhatItWasGiven) {
  std::vector<SiteId> given;
  std::vector<SiteId> unfolded;
  int folds = 0;
  RepeatCollapser collapser([&](const LogEntry& entry) { unfolded.push_back(entry.site); },
                            [&](const Fold& fold) {
                              ++folds;
                              for (size_t i = 0; i < fold.period * fold.repeats; ++i) {
                                unfolded.push_back(unfolded[unfolded.size() - fold.period]);
                              }
                            });
  std::mt19937 random(4);
  for (int loop = 0; loop < 300; ++loop) {
    std::vector<SiteId> body(1 + random() % 30);
    for (SiteId& site : body) site = random() % 12;
    for (size_t i = 0, length = random() % 1000; i < length; ++i) {
      LogEntry entry;
      given.push_back(entry.site = body[i % body.size()]);
      collapser.Add(entry);
      if (random() % 500 == 0) collapser.Flush();
    }
  }
  collapser.Flush();
  EXPECT_GT(folds, 100);
  EXPECT_TRUE(unfolded == given);
}

}  // namespace
}  // namespace vramtrace
