#include "keepers/walk.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/side_stack.h"
#include "events/record_event.h"
#include "keepers/paths.h"
#include "recorder/definitions.h"
#include "recorder/recorder.h"
#include "stacks/python_collector.h"

namespace vramtrace::shim::keepers {
namespace {

using protocol::Action;

constexpr size_t kChildStackBytes = 256 << 10;

constinit Definitions g_steps(protocol::RecordKind::kKeeperStep, 14);

void StandBack(const char* reason) {
  static constinit Notice notice;
  notice.Give("what keeps the tensors is not known: %s", reason);
}

// Everything that a walk writes to.
struct Walker {
  Walker(const PythonHeap& python, const TorchHeap& torch, Arena& arena,
         const Search::Options& options)
      : stack(arena.Take<std::byte>(kChildStackBytes), kChildStackBytes),
        search(python, torch, arena, options),
        paths(python, search, arena, options.most_objects) {}

  template <typename Part>
  ChildEnd Run(Part& part, uint64_t deadline_us) {
    for (;; ++faults) {
      const ChildEnd end = RunInChild([](void* erased) { static_cast<Part*>(erased)->Run(); },
                                      &part, stack, deadline_us);
      if (end != ChildEnd::kFaulted) return end;
    }
  }

  uint32_t Define(uint32_t path) const {
    PathStep& step = paths.steps()[path];
    if (step.id != 0) return step.id;
    protocol::KeeperStepHead head = step.head;
    if (head.parent != 0) head.parent = Define(head.parent);
    if (head.parent == 0 && step.head.parent != 0) return 0;
    const std::string_view text(step.text.data(), step.text_size);
    Key key = Key::OfText(text);
    key.Absorb(uint64_t{head.parent} << 32 | static_cast<uint64_t>(head.kind) << 16 |
               head.name_size);
    step.id = g_steps.Find(key);
    if (step.id == 0)
      step.id = g_steps.Define(key, {BytesOf(head), std::as_bytes(std::span(text))});
    return step.id;
  }

  // Returns whether it published every block in time.
  bool PublishBlocks(uint64_t deadline_us) {
    bool is_whole = true;
    for (uint32_t number = 1; number <= search.blocks().size(); ++number) {
      if (number % 256 == 0 && Microseconds(CLOCK_MONOTONIC) >= deadline_us) return false;
      const FoundBlock& block = search.blocks()[number];
      const Recording recording(Recording::kIfStarted);
      protocol::Event event{.address = reinterpret_cast<uintptr_t>(block.key),
                            .bytes = block.elements == FoundBlock::kAll ? 0 : block.elements,
                            .action = Action::kIsKept,
                            .context = recording && block.path != 0 ? Define(block.path) : 0,
                            .object = block.cycle};
      if (event.context != 0) recording.Publish(event);
      published += event.context != 0 ? 1 : 0;
      is_whole = is_whole && event.context != 0;
    }
    return is_whole;
  }

  std::span<std::byte> stack;
  Search search;
  Paths paths;
  uint64_t faults = 0;
  uint64_t published = 0;
};

// Returns the event that ends the walk.
protocol::Event WalkIn(Walker& walker, const WalkOptions& options, uint64_t began_us) {
  // On a busy machine one part may end late, and the next must still get some time.
  const auto after = [&](uint64_t percent) {
    return std::max(began_us + options.limit_us * percent / 100,
                    Microseconds(CLOCK_MONOTONIC) + options.limit_us / 8);
  };
  Publish({.action = Action::kBeginWalk});
  protocol::Event end{.action = Action::kEndWalk};
  if (walker.Run(walker.search, after(56)) == ChildEnd::kRefused) {
    StandBack("the system refused the child process that looks for it");
    return end;
  }
  const bool is_named = walker.Run(walker.paths, after(74)) == ChildEnd::kFinished;
  const bool is_published = walker.PublishBlocks(after(88));
  end.address = walker.search.objects().size();
  if (walker.search.has_walked_all() && walker.faults == 0 && is_named && is_published) {
    end.context = protocol::kWalkedAll;
  } else if (options.offers_more && walker.search.blocks().size() < options.enough_blocks) {
    end.context = protocol::kAwaitsAnswer;
  }
  return end;
}

WalkResult WalkOnSideStack(const PythonRuntime& runtime, const WalkOptions& options) {
  const uint64_t began_us = Microseconds(CLOCK_MONOTONIC);
  PythonHeap python;
  TorchHeap torch;
  if (!python.Open(runtime) || !torch.Open(python)) {
    StandBack("vramtrace cannot read the objects of this Python or PyTorch");
    return {};
  }
  if (HasOwnSandbox()) {
    StandBack(
        "the program has a seccomp filter, which may forbid the child process that looks for it");
    return {};
  }

  const Search::Options search{options.limit_us > 100'000 ? 1U << 22 : 1U << 19,
                               options.enough_blocks, options.is_at_exit};
  Arena sizes(nullptr);
  const Walker only_for_sizes(python, torch, sizes, search);
  void* memory = MapZeroed(sizes.used());
  if (memory == nullptr) {
    StandBack("there was no memory to look for it");
    return {};
  }
  Arena arena(memory);
  Walker walker(python, torch, arena, search);
  protocol::Event end = WalkIn(walker, options, began_us);
  const uint64_t found = end.context == protocol::kWalkedAll ? UINT64_MAX : walker.published;
  munmap(memory, sizes.used());
  if (torch.has_unknown_layout()) {
    static constinit Notice notice;
    notice.Give("what autograd's graphs keep is not known: this PyTorch's have an unknown layout");
  }
  end.bytes = Microseconds(CLOCK_MONOTONIC) - began_us;
  Publish(end);
  return {end.bytes, end.context == protocol::kAwaitsAnswer,
          options.enough_blocks - std::min(options.enough_blocks, found)};
}

}  // namespace

// While the cycle collector runs, its lists are in pieces.
WalkResult Walk(const WalkOptions& options) {
  const KeepErrno keep_errno;
  const PythonRuntime* python = FindPython();
  if (python == nullptr || python->phase() != PythonPhase::kRunning || IsCollecting(*python))
    return {};
  return OnSideStack([&] { return WalkOnSideStack(*python, options); });
}

}  // namespace vramtrace::shim::keepers
