#include "protocol/ring.h"

#include <gtest/gtest.h>

#include <string>
#include <thread>
#include <vector>

namespace vramtrace::protocol {
namespace {

class RingTest : public testing::Test {
 protected:
  Ring::WriteResult Write(const std::string& text) const {
    return ring.Write(RecordKind::kNotice, text.data(), text.size());
  }
  std::string Text() const {
    return {reinterpret_cast<const char*>(record.bytes.data()), record.size};
  }

  alignas(kCacheLine) std::array<std::byte, kRingHeaderBytes + kMinRingBytes> memory{};
  Ring ring{memory.data(), kMinRingBytes};
  RawRecord record;
};

TEST_F(RingTest, RecordsOfEverySizeSurviveWrappingAround) {
  uint64_t position = 0;
  for (size_t size = 0; size <= kMaxRecordBytes; size += size < 200 ? 1 : 333) {
    std::string text(size, '\0');
    for (size_t i = 0; i < size; ++i) text[i] = static_cast<char>(i * 7 + size);
    ASSERT_FALSE(ring.Read(position, record)) << "a slot from an earlier lap was taken as new";
    ASSERT_EQ(Write(text), Ring::WriteResult::kWritten);
    ASSERT_TRUE(ring.Read(position, record));
    ASSERT_EQ(Text(), text);
    ring.Release(position += Ring::SlotsFor(size));
  }
}

TEST_F(RingTest, AFullRingOverwritesNothingAndTakesMoreOnceReleased) {
  for (uint64_t i = 0; i < ring.capacity(); ++i) Write(std::to_string(i));
  EXPECT_EQ(Write("late"), Ring::WriteResult::kFull);
  ASSERT_TRUE(ring.Read(0, record));
  EXPECT_EQ(Text(), "0");
  ring.Release(1);
  EXPECT_EQ(Write(std::string(kSlotPayloadBytes + 1, 'x')), Ring::WriteResult::kFull);
  EXPECT_EQ(Write("late"), Ring::WriteResult::kWritten);
}

TEST_F(RingTest, ASealedRingEndsWhereItWasSealed) {
  Write("last");
  EXPECT_FALSE(ring.EndsAt(1));
  ring.Seal();
  EXPECT_EQ(Write("late"), Ring::WriteResult::kSealed);
  EXPECT_FALSE(ring.EndsAt(0));
  EXPECT_TRUE(ring.EndsAt(1));
}

TEST_F(RingTest, ManyWritersLoseTearAndReorderNothing) {
  constexpr size_t kWriters = 8;
  constexpr size_t kEach = 20'000;
  const auto message = [](size_t writer, size_t number) {
    return std::to_string(writer) + std::to_string(number) +
           std::string(number % 150, static_cast<char>('a' + writer));
  };
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (size_t writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&, writer] {
      for (size_t number = 0; number < kEach; ++number) {
        while (Write(message(writer, number)) == Ring::WriteResult::kFull)
          std::this_thread::yield();
      }
    });
  }
  std::array<size_t, kWriters> next{};
  size_t wrong = 0;
  for (uint64_t position = 0, read = 0; read < kWriters * kEach; ++read) {
    while (!ring.Read(position, record)) std::this_thread::yield();
    const size_t writer = static_cast<size_t>(Text().front() - '0') % kWriters;
    wrong += Text() != message(writer, next.at(writer)++) ? 1 : 0;
    ring.Release(position += Ring::SlotsFor(record.size));
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace vramtrace::protocol
