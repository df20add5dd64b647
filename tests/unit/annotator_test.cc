#include "symbols/annotator.h"

#include <gmock/gmock.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "support.h"

namespace vramtrace {
namespace {

using testing::ElementsAre;

class AnnotatorTest : public InFolder {
 protected:
  AnnotatorTest() {
    annotator.OnFact(ProcessInfo{7, -1, 0, "", folder(), "", 0, INT64_MAX});
    annotator.BeginAnnotating();
  }

  template <typename Record>
  std::vector<Record> All() const {
    std::vector<Record> records;
    for (const Fact& fact : written.facts) {
      if (const auto* record = std::get_if<Record>(&fact)) records.push_back(*record);
    }
    return records;
  }

  void RunLine(uint64_t code, uint64_t line) {
    annotator.OnFact(Frame{0, FrameKind::kPython, code, line});
  }

  Path script = folder() / "a.py";
  Collected written;
  Symbolizer symbolizer;
  Annotator annotator{symbolizer, written};
};

TEST_F(AnnotatorTest, OpensNothingButRegularFiles) {
  const Path pipe = folder() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  ASSERT_EQ(mkfifo((folder() / "gone.debug").c_str(), 0600), 0);
  const File opens(folder(), inotify_init1(IN_NONBLOCK), nullptr);
  ASSERT_GE(inotify_add_watch(opens.descriptor(), folder().c_str(), IN_OPEN), 0);

  annotator.OnFact(Code{pipe, "f"});
  RunLine(1, 1);
  uint64_t id = 0;
  for (const Module& module :
       {Module{pipe, "id"}, Module{pipe, ""}, Module{folder() / "gone", "id"}}) {
    annotator.OnFact(module);
    annotator.OnFact(Frame{0, FrameKind::kNative, ++id, 1});
  }
  std::array<char, 4096> events{};
  EXPECT_EQ(read(opens.descriptor(), events.data(), events.size()), -1);
  EXPECT_THAT(All<AddressSymbols>(),
              testing::AllOf(
                  testing::SizeIs(3),
                  testing::Each(testing::Field(&AddressSymbols::missing, Missing::kUnreadable))));
}

TEST_F(AnnotatorTest, CountsLinesAsPythonDoes) {
  WriteFile(script, "one\r\ntwo\rthree\n\n  five\r\n");
  annotator.OnFact(Code{"a.py", "f"});
  for (const uint64_t line : {2, 3, 5, 9}) RunLine(1, line);
  EXPECT_THAT(All<SourceLine>(),
              ElementsAre(SourceLine{script, 2, "two"}, SourceLine{script, 3, "three"},
                          SourceLine{script, 5, "five"}));
}

TEST_F(AnnotatorTest, TakesBackTheTextOfALineThatRunsAgainFromAFileThatHasGone) {
  WriteFile(script, "old\n");
  annotator.OnFact(Code{"a.py", "f"});
  RunLine(1, 1);
  std::filesystem::remove(script);
  annotator.OnFact(Code{"a.py", "f"});
  RunLine(1, 1);
  EXPECT_EQ(All<SourceLine>().size(), 1);
  RunLine(2, 1);
  EXPECT_THAT(All<SourceLine>(), ElementsAre(SourceLine{script, 1, "old"},
                                             SourceLine{script, 1, "", Missing::kChanged}));
}

TEST_F(AnnotatorTest, KnowsTheFirstAndTheNewestOfEndlessCode) {
  WriteFile(script, "first\nnewest\n");
  constexpr uint64_t kCodes = 70'000;
  for (uint64_t code = 1; code <= kCodes; ++code)
    annotator.OnFact(Code{code % (kCodes - 1) == 1 ? "a.py" : "<string>", "f"});
  RunLine(1, 1);
  RunLine(kCodes, 2);
  EXPECT_THAT(All<SourceLine>(),
              ElementsAre(SourceLine{script, 1, "first"}, SourceLine{script, 2, "newest"}));
}

}  // namespace
}  // namespace vramtrace
