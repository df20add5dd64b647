// A model of PyTorch's caching allocator with its default settings, for one stream. It tells
// whether a series of allocations would run out, which their sum alone does not.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

namespace vramtrace {

class CachingAllocator {
 public:
  explicit CachingAllocator(uint64_t capacity) : capacity_(capacity) {}

  // Returns the block's address, or nothing if it runs out.
  std::optional<uint64_t> Allocate(uint64_t bytes);
  void Free(uint64_t address);

  uint64_t most_reserved() const { return most_reserved_; }

 private:
  struct Piece {
    uint64_t bytes;
    uint64_t segment;  // Its address.
    uint64_t segment_bytes;
    bool is_small;
    bool is_free = true;
  };
  using Gaps = std::set<std::pair<uint64_t, uint64_t>>;  // By size, and then address.

  Gaps& GapsOf(bool is_small) { return is_small ? small_gaps_ : large_gaps_; }
  bool Reserve(uint64_t bytes, bool is_small);
  void ReleaseFreeSegments();

  uint64_t capacity_;
  uint64_t reserved_ = 0;
  uint64_t most_reserved_ = 0;
  uint64_t next_address_ = 0;
  std::map<uint64_t, Piece> pieces_;
  Gaps small_gaps_;
  Gaps large_gaps_;
};

}  // namespace vramtrace
