#include "core/blocks.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "core/contexts.h"

namespace simgpu {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kLargestReused = size_t{1} << 20;

using Blocks = std::map<const void*, Block>;
using SpareNodes = std::vector<Blocks::node_type>;  // They save calls to malloc.
using SparePages = std::array<std::vector<void*>, kLargestReused / kPage + 1>;  // By pages.

void* MapPages(size_t bytes) {
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return address != MAP_FAILED ? address : nullptr;
}

void Uncharge(const Block& block) {
  if (block.reserve != nullptr) {
    block.reserve->PutBack(block.bytes);
  } else {
    Refund(block.place, block.bytes);
  }
}

void Insert(Block&& block) {
  auto& spare = Immortal<SpareNodes>();
  const void* address = block.address;
  if (spare.empty()) {
    Immortal<Blocks>().emplace(address, std::move(block));
    return;
  }
  spare.back().key() = address;
  spare.back().mapped() = std::move(block);
  Immortal<Blocks>().insert(std::move(spare.back()));
  spare.pop_back();
}

void Erase(Blocks::iterator position) {
  const Block& block = position->second;
  Uncharge(block);
  RemoveLive(block.place, block.bytes);
  if (block.pages == nullptr && block.origin != Origin::kRegistered) {
    GiveBackPages(block.address, block.bytes);
  }
  auto& spare = Immortal<SpareNodes>().emplace_back(Immortal<Blocks>().extract(position));
  spare.mapped().reserve = nullptr;
  spare.mapped().pages = nullptr;
}

}  // namespace

void* TakePages(size_t bytes) {
  if (bytes > kLargestReused) return MapPages(bytes);
  auto& spare = Immortal<SparePages>()[RoundUp(bytes, kPage) / kPage];
  if (spare.empty()) return MapPages(bytes);
  void* address = spare.back();
  spare.pop_back();
  return address;
}

void GiveBackPages(void* address, size_t bytes) {
  if (bytes <= kLargestReused) {
    Immortal<SparePages>()[RoundUp(bytes, kPage) / kPage].push_back(address);
  } else {
    munmap(address, bytes);
  }
}

Status Allocate(void** address, Block&& block) {
  if (address == nullptr || block.bytes == 0) return kInvalidValue;
  const auto lock = Lock();
  const bool fits = block.reserve != nullptr ? block.reserve->Take(block.bytes)
                                             : Charge(block.place, block.bytes);
  if (!fits) return kOutOfMemory;
  if (block.address == nullptr) block.address = TakePages(block.bytes);
  if (block.address == nullptr) {
    Uncharge(block);
    return kOutOfMemory;
  }
  AddLive(block.place, block.bytes);
  *address = block.address;
  Insert(std::move(block));
  return kOk;
}

Status Register(void* address, size_t bytes, const Context& context) {
  if (address == nullptr || bytes == 0) return kInvalidValue;
  const auto lock = Lock();
  const auto next = Immortal<Blocks>().lower_bound(address);
  if (BlockAround(address) ||
      (next != Immortal<Blocks>().end() && Number(next->first) - Number(address) < bytes)) {
    return kAlreadyRegistered;
  }
  return Allocate(
      &address, {bytes, {Place::kPinned, context.device}, Origin::kRegistered, &context, address});
}

Status Free(void* address, std::initializer_list<Origin> origins) {
  const auto lock = Lock();
  const auto found = Immortal<Blocks>().find(address);
  if (found == Immortal<Blocks>().end() || std::ranges::count(origins, found->second.origin) == 0) {
    return kInvalidValue;
  }
  Erase(found);
  return kOk;
}

void FreeIf(const std::function<bool(const Block&)>& predicate) {
  const auto lock = Lock();
  auto& blocks = Immortal<Blocks>();
  for (auto position = blocks.begin(); position != blocks.end();) {
    const auto current = position++;
    if (predicate(current->second)) Erase(current);
  }
}

std::optional<Block> BlockAround(const void* address) {
  const auto lock = Lock();
  auto after = Immortal<Blocks>().upper_bound(address);
  if (after == Immortal<Blocks>().begin()) return std::nullopt;
  const Block& block = (--after)->second;
  if (Number(address) - Number(block.address) >= block.bytes) return std::nullopt;
  // A copy that shared these would release them outside the lock.
  return Block{block.bytes, block.place, block.origin, block.context, block.address, block.pool};
}

}  // namespace simgpu
