#include "host/settings.h"

#include <gmock/gmock.h>

#include "host/run_folder.h"
#include "replay/device.h"

namespace vramtrace::protocol {
namespace {

TEST(ParseSize, ReadsSizesAsPeopleTypeThem) {
  EXPECT_EQ(ParseSize("65536"), 65536);
  EXPECT_EQ(ParseSize("100 B"), 100);
  EXPECT_EQ(ParseSize("64K"), 64 << 10);
  EXPECT_EQ(ParseSize(" 8 mb\r\n"), 8 << 20);
  EXPECT_EQ(ParseSize("1.5GiB"), uint64_t{3} << 29);
  EXPECT_EQ(ParseSize("2T"), uint64_t{2} << 40);
}

TEST(ParseSize, RefusesWhatItWouldHaveToGuess) {
  for (const char* text : {"", "big", "M", "-1", "1,5G", "1,024", "4 MiBs", "1e6", "9999999999T"}) {
    EXPECT_EQ(ParseSize(text), 0) << text;
  }
}

TEST(ParseSeconds, TakesWholeSecondsUpToAnHour) {
  for (const char* text : {"5", "5s", " 5 S\r\n"}) EXPECT_EQ(ParseSeconds(text), 5) << text;
  for (const char* text : {"", "s", "0", "-5", "1.5", "5ms", "3601"})
    EXPECT_EQ(ParseSeconds(text), 0) << text;
}

TEST(NameRun, HasTheDateThatLibcGives) {
  constexpr time_t kYear2110 = 4'417'977'600;
  for (time_t seconds = 0; seconds < kYear2110; seconds += 86400 - 61) {
    PathBuffer name{};
    ASSERT_TRUE(NameRun(name, "/out", {.tv_sec = seconds, .tv_nsec = 7000}));
    tm utc{};
    std::array<char, 64> expected{};
    std::strftime(expected.data(), expected.size(), "/out/%F_%H-%M-%S.000007Z-pid",
                  gmtime_r(&seconds, &utc));
    ASSERT_THAT(name.data(), testing::StartsWith(expected.data()));
  }
}

TEST(Device, IsReadAsPeopleTypeIt) {
  const auto name = [](const char* text) {
    const std::optional<Device> device = Device::Parse(text);
    return device ? device->Name() : "refused";
  };
  for (const char* text : {"cuda:0", "CUDA:0", "cuda0", "cuda", "0"})
    EXPECT_EQ(name(text), "cuda:0");
  EXPECT_EQ(name("hip:12"), "hip:12");
  EXPECT_EQ(name("cpu"), "cpu");
  for (const char* text : {"", "gpu", "cuda:", "cuda:-1", "cuda:0,1", "cuda:99999"}) {
    EXPECT_EQ(name(text), "refused") << text;
  }
}

}  // namespace
}  // namespace vramtrace::protocol
