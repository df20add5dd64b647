#include "format/text.h"

#include <gtest/gtest.h>

namespace vramtrace {
namespace {

TEST(Printable, KeepsEveryScript) {
  EXPECT_EQ(Printable("größe 模型 שלום 🙂 ~"), "größe 模型 שלום 🙂 ~");
}

TEST(Printable, ReplacesControlsInEveryForm) {
  EXPECT_EQ(Printable({"a\tb\nc\rd\0e\x1b[2J\x7f", 14}), "a b c?d?e?[2J?");
  EXPECT_EQ(Printable("\x9bm \xc2\x9bm \xc2\x85"), "?m ?m ?");
  // NOLINTNEXTLINE(misc-misleading-bidirectional)
  EXPECT_EQ(Printable("\u202e \u2066 \u200f \u061c \u2028"), "? ? ? ? ?");
}

TEST(Printable, ReplacesEachByteThatIsNotUtf8) {
  EXPECT_EQ(Printable("\xc0\x9b \xe0\x80\x9b"), "?? ???");  // Long forms of the escape character.
  EXPECT_EQ(Printable("\xed\xa0\x80 \xf4\x90\x80\x80 \xff"), "??? ???? ?");
  EXPECT_EQ(Printable("\xe2\x82x\xe2\x82"), "??x??");
}

}  // namespace
}  // namespace vramtrace
