// The two kinds of memory that AMD's monitors tell apart. A discrete board's blocks lie in VRAM,
// and an APU's in GTT.
#pragma once

#include "core/machine.h"
#include "core/published.h"

namespace simgpu {

enum class AmdMemory { kVram = 0, kGtt = 2 };

inline AmdMemory HomeOfBlocks() { return CarveOut() != 0 ? AmdMemory::kGtt : AmdMemory::kVram; }

// A discrete board's GTT is a share of the host's memory, and may well be the larger.
inline uint64_t TotalOf(AmdMemory kind) {
  if (kind == HomeOfBlocks()) return Capacity();
  return kind == AmdMemory::kVram ? CarveOut() : 4 * Capacity();
}

inline uint64_t UsedOf(AmdMemory kind, int board) {
  return kind == HomeOfBlocks() ? BytesUsedOn(board) : 0;
}

}  // namespace simgpu
