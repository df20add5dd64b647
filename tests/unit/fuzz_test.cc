// The fuzz targets on a fixed series of mutations. They abort if a property fails.
#include <gtest/gtest.h>

#include <random>

#include "targets.h"

namespace vramtrace::fuzz {
namespace {

std::string Mutate(std::string input, std::string_view donor, std::mt19937& random) {
  constexpr std::string_view kEdges{"\0\1\2\x1b\x7f\x80\x9b\xff", 8};
  for (size_t count = 1 + random() % 4; count > 0 && !input.empty(); --count) {
    const size_t at = random() % input.size();
    const size_t from = random() % donor.size();
    const size_t length = 1 + random() % 64;
    switch (random() % 8) {
      case 0:
        input.erase(at, length);
        break;
      case 1:
        input.insert(at, donor.substr(from, length));
        break;
      case 2:
      case 3:
        input[at] = static_cast<char>(random());
        break;
      case 4:
      case 5:
        input[at] = static_cast<char>(random() % 24);  // Tags, ids and enumerators.
        break;
      default:
        input[at] = kEdges[random() % kEdges.size()];
    }
  }
  return input;
}

class FuzzTest : public testing::TestWithParam<size_t> {};

TEST_P(FuzzTest, MutatedSeedsBreakNoProperty) {
  const Target& target = kTargets[GetParam()];
  const std::vector<std::string> seeds = target.Seeds();
  ASSERT_GT(seeds.size(), 10);
  for (const std::string& seed : seeds) target.run(seed);
  std::mt19937 random(1);
  for (size_t run = 0; run < 1000; ++run) {
    const std::string& donor = seeds[random() % seeds.size()];
    target.run(Mutate(seeds[run % seeds.size()], donor, random));
  }
}

INSTANTIATE_TEST_SUITE_P(Readers, FuzzTest, testing::Range(size_t{0}, kTargets.size()),
                         [](const auto& test) { return std::string(kTargets[test.param].name); });

}  // namespace
}  // namespace vramtrace::fuzz
