#include "device_memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

namespace simgpu {
namespace {

constexpr size_t kLargestReused = size_t{1} << 20;

struct State {
  std::mutex mutex;
  std::map<uintptr_t, Allocation> live;
  std::map<int, size_t> used;
  std::map<size_t, std::vector<void*>> spare;
};

// Never destroyed: programs free memory in their own destructors.
State& TheState() {
  static auto* state = new State;
  return *state;
}

size_t Variable(const char* name, size_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : fallback;
}

}  // namespace

int DeviceCount() {
  static const auto count = static_cast<int>(Variable("SIMGPU_DEVICES", 2));
  return count;
}

size_t Capacity() {
  static const size_t capacity = Variable("SIMGPU_CAPACITY", size_t{16} << 30);
  return capacity;
}

size_t UsedBytes(int device) {
  const std::lock_guard lock(TheState().mutex);
  return TheState().used[device];
}

void* Allocate(int device, size_t bytes) {
  State& state = TheState();
  const std::lock_guard lock(state.mutex);
  if (bytes > Capacity() - state.used[device]) return nullptr;
  void* address = nullptr;
  if (const auto spare = state.spare.find(bytes);
      spare != state.spare.end() && !spare->second.empty()) {
    address = spare->second.back();
    spare->second.pop_back();
  } else {
    address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address == MAP_FAILED) return nullptr;
  }
  const auto key = reinterpret_cast<uintptr_t>(address);
  state.live[key] = {key, bytes, device};
  state.used[device] += bytes;
  return address;
}

bool Free(void* address) {
  State& state = TheState();
  const std::lock_guard lock(state.mutex);
  const auto node = state.live.extract(reinterpret_cast<uintptr_t>(address));
  if (node.empty()) return false;
  const Allocation& block = node.mapped();
  state.used[block.device] -= block.bytes;
  if (block.bytes <= kLargestReused) {
    state.spare[block.bytes].push_back(address);
  } else {
    munmap(address, block.bytes);
  }
  return true;
}

std::optional<Allocation> AllocationAt(const void* address) {
  State& state = TheState();
  const std::lock_guard lock(state.mutex);
  const auto key = reinterpret_cast<uintptr_t>(address);
  auto after = state.live.upper_bound(key);
  if (after == state.live.begin()) return std::nullopt;
  const Allocation& block = (--after)->second;
  return key - block.address < block.bytes ? std::optional(block) : std::nullopt;
}

}  // namespace simgpu
