// random_calls SEED ACTIONS: random calls from every family, on several threads and devices.
//
// First the threads take turns for that many actions, and each call is a step (see calls.h), so a
// seed gives the same steps again. Then each does as many at its own pace, and one step follows.
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <thread>

#include "random/actions.h"

namespace {

constexpr size_t kThreads = 4;

struct Weighted {
  size_t weight;
  Action action;
};

constexpr auto kActions = std::to_array<Weighted>({
    {12, AllocateLinear},    {8, AllocatePitched},   {4, AllocateManaged},   {8, AllocatePinned},
    {5, RegisterHostMemory}, {66, FreeBlock},        {8, FreeWrongly},       {4, TradeBlock},
    {16, CreateArray},       {13, DestroyArray},     {4, ChangeStreams},     {8, ChangePools},
    {18, AllocateAsync},     {8, CreatePhysical},    {12, MapPhysical},      {4, RetainPhysical},
    {13, ReleasePhysical},   {8, UnmapPhysical},     {6, OpenIpcHandle},     {2, ImportPoolPointer},
    {3, ImportPhysical},     {2, MapExternalMemory}, {4, UseCreatedContext}, {2, UseLastDevice},
    {2, ResetDevice},
#if !defined(HIP) || SIMGPU_ROCM >= 6
    {7, BuildGraph},         {14, LaunchGraph},      {8, FreeGraphMemory},   {8, DestroyGraph},
#endif
});

// Some actions leave the thread with no usable context.
void Act(Holdings& holdings) {
  static const size_t total = std::transform_reduce(kActions.begin(), kActions.end(), size_t{0},
                                                    std::plus(), std::mem_fn(&Weighted::weight));
  t_device = OneIn(4) ? AnyDevice() : t_device % (kDevices - 1);
  if (API(SetDevice)(t_device) != 0) std::abort();
  t_per_thread = OneIn(2);
  size_t roll = Below(total);
  for (const auto& [weight, action] : kActions) {
    if (roll < weight) return action(holdings);
    roll -= weight;
  }
}

void RunThreads(uint64_t seed, const std::function<void(size_t thread)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (size_t thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      t_dice = (seed * kThreads + thread) << 32;
      work(thread);
    });
  }
}

void TakeTurns(uint64_t seed, size_t actions) {
  Holdings shared{.taking_turns = true};
  std::mutex mutex;
  std::condition_variable changed;
  size_t turn = 0;
  RunThreads(seed, [&](size_t thread) {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return turn == thread || actions == 0; });
      if (actions == 0) return;
      Act(shared);
      --actions;
      if (OneIn(3)) turn = Below(kThreads);
      changed.notify_all();
    }
  });
}

void RunFreely(uint64_t seed, size_t actions) {
  RunThreads(seed, [&](size_t /*thread*/) {
    Holdings own{.taking_turns = false};
    for (size_t action = 0; action < actions; ++action) Act(own);
  });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const uint64_t seed = std::strtoull(argv[1], nullptr, 10);
  const size_t actions = std::strtoull(argv[2], nullptr, 10);
  ShowSteps(true);
  TakeTurns(2 * seed, actions);
  ShowSteps(false);
  RunFreely(2 * seed + 1, actions);
  ShowSteps(true);
  return Step("threads", "free", API(SetDevice)(0));
}
