// What keeps some blocks? The shim's walks give each block a path; this sums them, and says how
// each path holds its blocks and which line probably stores them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/turns.h"
#include "replay/replay.h"

namespace vramtrace {

struct KeptBlocks {
  void Add(const KeptBlocks& other);

  uint64_t blocks = 0;
  uint64_t seen_blocks = 0;  // Fewer, if a leak went on after the walk.
  uint64_t bytes = 0;
  uint64_t reachable_bytes = 0;
  uint64_t model_bytes = 0;  // Of weights, gradients and optimizer state.
  Span born = {UINT64_MAX, 0};
  Span cycles = {UINT64_MAX, 0};  // The numbers of the cycles of garbage that they hang from.

  void Serialize(auto& archive) {
    archive(blocks, seen_blocks, bytes, reachable_bytes, model_bytes, born, cycles);
  }
};

class KeeperTally {
 public:
  // Ignores a block that has no path.
  void Add(const Block& block, Keeping keeping, uint64_t cycle = 0);
  void Add(uint32_t path, const KeptBlocks& blocks);

  const std::map<uint32_t, KeptBlocks>& by_path() const { return by_path_; }
  uint64_t bytes() const { return bytes_; }

  void Serialize(auto& archive) { archive(by_path_, bytes_); }

 private:
  std::map<uint32_t, KeptBlocks> by_path_;
  uint64_t bytes_ = 0;
};

struct Keeper {
  enum How { kVariable, kGraph, kView, kException, kGarbage, kNative };

  uint32_t path;
  How how;
  KeptBlocks kept;
  std::optional<Site> store = {};
};

bool IsGarbage(uint32_t path, const Catalog& catalog);

// Largest first. If `garbage_is_stale`, what hangs from a single cycle had an owner that was still
// in use while it grew, and is kept by that owner's attribute.
std::vector<Keeper> FindKeepers(const KeeperTally& tally, const Replay& replay,
                                bool garbage_is_stale = false);

}  // namespace vramtrace
