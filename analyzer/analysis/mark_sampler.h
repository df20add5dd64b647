// Keeps a bounded number of a run's marks and regions, for a timeline. A rare mark must not be lost
// among millions of steps. So each family of names keeps its first few, and every n-th of the rest.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "replay/marks.h"

namespace vramtrace {

class MarkSampler {
 public:
  static constexpr size_t kMostKept = 600;

  struct Instant {
    void Serialize(auto& archive) { archive(changes, time_us); }

    std::vector<uint64_t> changes;  // How many came before it, on each timeline.
    uint64_t time_us = 0;
  };

  struct Kept {
    void Serialize(auto& archive) { archive(name, begin, end, is_region, occurrence); }

    std::string name;
    Instant begin;
    std::optional<Instant> end;  // Empty for a point, and for a region that never ends.
    bool is_region = false;
    uint64_t occurrence = 0;  // Among those whose names differ only in digits.
  };

  void Add(const Mark& mark, const std::vector<uint64_t>& changes);
  void ReduceTo(size_t limit);

  const std::vector<Kept>& kept() const { return kept_; }
  uint64_t count() const { return count_; }  // Of points and regions, kept or not.

  void Serialize(auto& archive) { archive(kept_, count_, stride_, counts_, open_); }

 private:
  bool Keeps(uint64_t occurrence) const;
  uint64_t& CountOf(std::string_view name);
  void Halve();

  std::vector<Kept> kept_;
  uint64_t count_ = 0;
  uint64_t stride_ = 1;
  absl::flat_hash_map<std::string, uint64_t> counts_;
  absl::flat_hash_map<uint64_t, size_t> open_;  // Indexes into `kept_`, by region.
};

}  // namespace vramtrace
