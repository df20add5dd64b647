// Allocations that have an address. Their memory is host pages, so copies are real.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>

#include "core/usage.h"

namespace simgpu {

struct Context;

// Decides which functions may free a block.
enum class Origin {
  kLinear,
  kManaged,
  kHost,
  kRegistered,
  kPool,
  kGraph,
  kIpc,
  kExternal,
  kMapped
};

struct Block {
  size_t bytes;
  Place place;
  Origin origin;
  const Context* context = nullptr;  // Null if the block outlives contexts.
  void* address = nullptr;
  Handle pool = nullptr;
  std::shared_ptr<Reserve> reserve = nullptr;  // Null if the block is charged by itself.
  std::shared_ptr<void> pages = nullptr;       // Set if the pages are not the block's own.
};

// Null if the host has none. Small ones that were given back are the next to be taken, by whichever
// thread asks. The caller holds the lock.
void* TakePages(size_t bytes);
void GiveBackPages(void* address, size_t bytes);

// Finds the block an address unless it has one.
Status Allocate(void** address, Block&& block);

Status Register(void* address, size_t bytes, const Context& context);

// Fails unless a block of one of these origins starts there.
Status Free(void* address, std::initializer_list<Origin> origins);
void FreeIf(const std::function<bool(const Block&)>& predicate);

std::optional<Block> BlockAround(const void* address);

inline size_t PitchFor(size_t row_bytes) { return RoundUp(row_bytes, 512); }

}  // namespace simgpu
