// The ledger's part for CUDA and HIP graphs. A graph's plan lists the blocks that each launch
// allocates and frees.
#include <cstdint>
#include <vector>

#include "replay/ledger.h"

namespace vramtrace {
namespace {

// Plans that are appended to each other in turn would double without end.
constexpr uint64_t kCopiesOfEachStep = 16;

constexpr uint64_t kSpareSteps = 1024;

}  // namespace

void Ledger::Plan(uint64_t graph, const PlanStep& step) {
  plans_[graph].push_back(step);
  ++steps_recorded_;
  ++steps_held_;
}

void Ledger::ClearPlan(uint64_t graph) {
  if (const auto plan = plans_.extract(graph)) steps_held_ -= plan.mapped().size();
}

void Ledger::AppendPlan(const Event& event) {
  const auto source = plans_.find(event.address);
  if (source == plans_.end() || event.address == event.object) return;
  if (steps_held_ + source->second.size() > kCopiesOfEachStep * steps_recorded_ + kSpareSteps) {
    ++anomalies_.plans_dropped;
    return;
  }
  const std::vector<PlanStep> steps = source->second;
  steps_held_ += steps.size();
  std::vector<PlanStep>& plan = plans_[event.object];
  plan.insert(plan.end(), steps.begin(), steps.end());
}

void Ledger::Launch(const CallSite& call) {
  const auto plan = plans_.find(call.event.object);
  if (plan == plans_.end()) return;
  Blocks& space = spaces_[kPointers];
  const auto free = [&](uint64_t address) {
    const auto entry = space.find(address);
    if (entry == space.end()) return false;
    Remove(space, entry, call);
    return true;
  };
  // A launch succeeds over what the last one left only if the graph frees that first.
  for (const PlanStep& step : plan->second) {
    if (step.allocates) free(step.address);
  }
  for (const PlanStep& step : plan->second) {
    if (step.allocates) {
      Block block = *step.allocates;
      block.stream = call.event.stream;
      block.allocated_us = call.event.time_us;
      Add(SpaceOf(block), block, call);
    } else if (!free(step.address)) {
      ++anomalies_.unknown_frees;
    }
  }
}

}  // namespace vramtrace
