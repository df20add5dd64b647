// Whose the bytes in use are: tensors', workspaces', a pool's, or for direct blocks a library's.
#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "replay/block.h"
#include "replay/share_of_peak.h"

namespace vramtrace {

struct Holding {
  Role role = Role::kDirect;
  NameId name = 0;
  uint64_t bytes = 0;
};

class Holders {
 public:
  class Share {
   public:
    // `peak_bytes` is the peak of what is in use, before the block came or went.
    void Move(uint64_t signed_bytes, uint64_t peak_bytes) {
      at_peak_.BeforeChange(live_bytes_, peak_bytes);
      live_bytes_ += signed_bytes;
    }

    uint64_t AtPeak(uint64_t peak_bytes) const { return at_peak_.Given(live_bytes_, peak_bytes); }

    void Serialize(auto& archive) { archive(live_bytes_, at_peak_); }

   private:
    uint64_t live_bytes_ = 0;
    ShareOfPeak at_peak_;
  };

  static NameId NameOf(const Block& block) {
    if (block.api == Api::kPool) return block.name;
    return block.role == Role::kDirect ? block.library : 0;
  }

  // References to shares stay valid.
  Share& ShareOf(const Block& block) { return shares_[{NameOf(block), block.role}]; }

  // These two give the largest first.
  std::vector<Holding> Now() const { return AtPeak(UINT64_MAX); }
  std::vector<Holding> AtPeak(uint64_t peak_bytes) const {
    std::vector<Holding> holdings;
    for (const auto& [holder, share] : shares_) {
      const uint64_t bytes = share.AtPeak(peak_bytes);
      if (bytes != 0) holdings.push_back({holder.second, holder.first, bytes});
    }
    std::stable_sort(holdings.begin(), holdings.end(),
                     [](const Holding& a, const Holding& b) { return a.bytes > b.bytes; });
    return holdings;
  }

  void Serialize(auto& archive) { archive(shares_); }

 private:
  std::map<std::pair<NameId, Role>, Share> shares_;
};

}  // namespace vramtrace
