// Physical memory that the program maps for itself. It lives as long as it has a handle or a
// mapping, and a handle's value can be given out again before then.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <memory>
#include <vector>

#include "replay/accounts.h"

namespace vramtrace {

class VirtualMemory {
 private:
  struct Physical {
    Block block;
    uint64_t references = 0;
    uint64_t mappings = 0;
    bool counted = false;

    void Serialize(auto& archive) { archive(block, references, mappings, counted); }
  };
  using Shared = std::shared_ptr<Physical>;
  using Mappings = std::map<uint64_t, std::pair<uint64_t, Shared>>;  // By start: size and memory.

 public:
  // What a release or an unmap gave up, in case the call fails.
  struct Undo {
    Shared released;
    Mappings unmapped;

    void Serialize(auto& archive) { archive(released, unmapped); }
  };

  explicit VirtualMemory(Accounts& accounts) : accounts_(accounts) {}

  // Returns false if the handle was still live, which means that its release was not seen.
  bool Create(const Block& block, const CallSite& call);
  void Retain(const CallSite& call);
  Block* Map(const CallSite& call);  // Returns what is now mapped, if it is counted.
  Undo Release(const CallSite& call);
  Undo Unmap(const CallSite& call);
  void Restore(const Undo& undo, const CallSite& call);

  uint64_t MappedBytes(uint64_t start, uint64_t bytes) const;

  // Returns the number of blocks.
  template <typename Visit>
  size_t ForEachBlock(const Visit& visit) const {
    for (const Shared& physical : counted_) visit(physical->block);
    return counted_.size();
  }

  void Serialize(auto& archive) { archive(handles_, mappings_, counted_); }

 private:
  void Hold(const Shared& physical, uint64_t handle);
  void Settle(const Shared& shared, const CallSite& call);

  Accounts& accounts_;
  absl::flat_hash_map<uint64_t, Shared> handles_;
  Mappings mappings_;
  absl::flat_hash_set<Shared> counted_;
};

}  // namespace vramtrace
