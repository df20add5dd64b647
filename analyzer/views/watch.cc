#include "views/watch.h"

#include <utility>

namespace vramtrace {
namespace {

// Keeping scenes looks at no more than so many blocks for each change.
constexpr uint64_t kSceneWorkPerChange = 2;

bool IsOf(const Watch::Scene& scene, const Account& account) {
  return account.last_out_of_memory && scene.number == account.out_of_memory &&
         scene.request_us == account.last_out_of_memory->request.born_us;
}

}  // namespace

void Watch::OnChange(const Change& change) {
  ++changes_;
  if (change.kind == Change::kFailed) KeepScene(change);
}

void Watch::OnMovements(std::span<const Movement> movements) {
  changes_ += movements.size();
  loops_.Add(movements);
}

void Watch::KeepScene(const Change& failure) {
  const Account& account = failure.account;
  const Device device = failure.block.device;
  Scene scene{account.out_of_memory, failure.event.time_us, account.footprint.latest(), {}};
  if (ledger_ == nullptr || !IsOf(scene, account) || LastOutOfMemory(device, account) != nullptr ||
      scene_work_ > kSceneWorkPerChange * changes_) {
    return;
  }
  scene_work_ += ledger_->ForEachBlock([&](const Block& block) {
    if (block.device == device) scene.blocks.push_back(block);
  });
  scenes_[device] = std::move(scene);
}

const Watch::Scene* Watch::LastOutOfMemory(Device device, const Account& at_end) const {
  const auto scene = scenes_.find(device);
  return scene != scenes_.end() && IsOf(scene->second, at_end) ? &scene->second : nullptr;
}

}  // namespace vramtrace
