#include <gtest/gtest.h>

#include <array>
#include <map>
#include <memory>
#include <random>
#include <thread>

#include "base/intern_table.h"
#include "base/memo.h"
#include "stacks/stack_cache.h"

namespace vramtrace::shim {
namespace {

TEST(InternTable, NeverGivesAnotherKeysValueWhileItFillsAndStartsAfresh) {
  InternTable table(6);
  std::atomic<uint64_t> newest = 0;
  std::atomic<uint64_t> found = 0;
  std::atomic<uint64_t> wrong = 0;
  const std::jthread reader([&](const std::stop_token& stop) {
    for (uint64_t back = 0; !stop.stop_requested(); back = (back + 1) % 40) {
      const uint64_t key = newest - back;
      const uint64_t value = table.Find({key, ~key});
      if (value != 0) ++(value == key ? found : wrong);
    }
  });
  for (uint64_t key = 1; key < 100'000 || found == 0; ++key) {
    table.Set({key, ~key}, key);
    ASSERT_EQ(table.Find({key, ~key}), key);
    newest = key;
  }
  EXPECT_GT(table.generation(), 1000);
  EXPECT_EQ(wrong, 0);
}

TEST(InternTable, LosesNothingWhileItGrows) {
  constexpr uint64_t kKeys = 1 << 15;
  InternTable table(16);
  table.Set({1, 1}, 1);
  std::atomic<uint64_t> newest = 1;
  std::atomic<uint64_t> missed = 0;
  const std::jthread reader([&](const std::stop_token& stop) {
    for (uint64_t turn = 0; !stop.stop_requested(); ++turn) {
      const uint64_t key = 1 + turn % newest;
      if (table.Find({key, key}) != key) ++missed;
    }
  });
  for (uint64_t key = 2; key <= kKeys; ++key) {
    table.Set({key, key}, key);
    newest = key;
  }
  for (uint64_t key = 1; key <= kKeys; ++key) ASSERT_EQ(table.Find({key, key}), key);
  EXPECT_EQ(missed, 0);
}

TEST(Memo, FindsAPointerByItsWholeKeyAndInItsGenerationOnly) {
  const auto memo = std::make_unique<Memo>();
  std::array<char, 3> things{};
  char* const a = things.data();
  EXPECT_EQ(memo->Find({a, a + 1, 0}), nullptr);
  memo->Keep({a, a + 1, 0}, a + 2);
  EXPECT_EQ(memo->Find({a, a + 1, 0}), a + 2);
  EXPECT_EQ(memo->Find({a, a + 1, 1}), nullptr);
  EXPECT_EQ(memo->Find({a, a, 1}), nullptr);
  EXPECT_EQ(memo->Find({a + 1, a, 0}), nullptr);
}

TEST(Memo, NeverGivesAnotherKeysPointerWhileThreadsFightOverItsSlots) {
  const auto memo = std::make_unique<Memo>();
  std::array<char, 4096> things{};
  std::atomic<uint64_t> found = 0;
  std::atomic<uint64_t> wrong = 0;
  const auto use = [&](uint32_t seed) {
    std::minstd_rand random(seed);
    for (int turn = 0; turn < 500'000; ++turn) {
      char* const thing = &things[random() % things.size()];
      const Memo::Key key(thing, &things, 0);
      if (const void* kept = memo->Find(key)) ++(kept == thing ? found : wrong);
      memo->Keep(key, thing);
    }
  };
  std::jthread other(use, 1);
  use(2);
  other.join();
  EXPECT_GT(found, 100'000);
  EXPECT_EQ(wrong, 0);
}

// Made-up stacks, in which each word says how far away the next one is, as a return address does.
class StackCacheTest : public testing::Test {
 protected:
  StackCacheTest() { cache->Clear(); }

  uint32_t Find(const void* anchor) {
    const uint32_t expected = cache->FindExpected(anchor);
    return expected != 0 ? expected : cache->FindUnexpected(anchor);
  }

  // Lays out that stack from that anchor on, and leaves the rest as it was.
  void Meet(size_t anchor, std::minstd_rand random) {
    std::vector<StackWord> words;
    std::vector<uintptr_t> values = {anchor + 1};
    for (size_t at = anchor; values.back() != 0; at += values.back()) {
      values.push_back(stack.at(at) = at > 50 ? 0 : random() / 16 % 4);
      words.push_back({&stack.at(at), stack.at(at)});
    }
    const uint32_t id = ids.try_emplace(values, ids.size() + 1).first->second;
    if (const uint32_t found = Find(&stack.at(anchor))) {
      ASSERT_EQ(found, id);
      ++hits;
    } else {
      cache->Add(&stack.at(anchor), words, id);
      ASSERT_EQ(Find(&stack.at(anchor)), id);
    }
  }

  std::unique_ptr<StackCache> cache = std::make_unique<StackCache>();
  std::array<uintptr_t, 64> stack{};
  std::map<std::vector<uintptr_t>, uint32_t> ids;
  std::mt19937 seeds{5};
  int hits = 0;
};

TEST_F(StackCacheTest, FindsExactlyTheStacksThatItWasGiven) {
  for (int round = 0; round < 200'000 && !HasFailure(); ++round) Meet(0, std::minstd_rand(seeds()));
  EXPECT_GT(ids.size(), 10'000) << "too few to fill the cache";
  EXPECT_GT(hits, 150'000);
}

TEST_F(StackCacheTest, GrowsForMoreStacksThanFitIfTheyKeepComing) {
  constexpr uint32_t kStacks = 20'000;
  const auto round = [this] {
    int misses = 0;
    for (uint32_t id = 1; id <= kStacks; ++id) {
      stack = {id % 7, id % 11, id % 13, id % 23};
      const std::vector<StackWord> words = {{stack.data(), stack[0]},
                                            {&stack[1], stack[1]},
                                            {&stack[2], stack[2]},
                                            {&stack[3], stack[3]}};
      const uint32_t found = Find(stack.data());
      EXPECT_TRUE(found == 0 || found == id);
      if (found == 0) cache->Add(stack.data(), words, id);
      misses += found == 0 ? 1 : 0;
    }
    return misses;
  };
  for (int warming = 0; warming < 3; ++warming) round();
  EXPECT_EQ(round(), 0);
}

TEST_F(StackCacheTest, IsNotMisledWhenALoopTakesAnotherTurn) {
  for (int loop = 0; loop < 3000 && !HasFailure(); ++loop) {
    const std::array steps = {seeds(), seeds(), seeds()};
    for (int lap = 0; lap < 20; ++lap) {
      for (const auto step : steps) {
        Meet(seeds() % 16 == 0 ? 30 : 0, std::minstd_rand(seeds() % 8 == 0 ? seeds() : step));
      }
    }
  }
  EXPECT_GT(ids.size(), 4096) << "too few to fill the cache";
  EXPECT_GT(hits, 150'000);
}

}  // namespace
}  // namespace vramtrace::shim
