// The sums of one process, device by device. Blocks come and go only through Accounts::Post.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "replay/block.h"
#include "replay/footprint.h"
#include "replay/tally.h"

namespace vramtrace {

struct Failure {
  // The same in CUDA's runtime and driver, and in HIP. A framework gives no status.
  static constexpr int kVendorsOutOfMemory = 2;

  bool is_for_memory() const { return status == 0 || status == kVendorsOutOfMemory; }

  Block request;
  int status = 0;
};

// Whose a block in use is: a library's if it is direct, and a pool's if it is pooled.
struct Holding {
  Role role = Role::kDirect;
  NameId name = 0;
  uint64_t bytes = 0;
};

struct Account {
  const Tally& operator[](Layer layer) const { return tallies[static_cast<size_t>(layer)]; }

  std::vector<Holding> HoldingsAtPeak() const;  // Largest first.
  uint64_t CacheAtPeak() const;

  std::array<Tally, kLayers.size()> tallies;
  Tally holders;
  uint64_t tensor_bytes = 0;  // The tensors' own.
  uint64_t reserved_at_peak = 0;
  Footprint footprint;
  uint64_t stream_ordered_bytes = 0;
  uint64_t stream_ordered_at_peak = 0;
  bool has_stream_ordered = false;

  std::optional<Block> largest_arena;

  // Not counting a segment's: the framework may retry with success, or else reports its own.
  std::optional<Failure> last_failure;

  // The failures that were for lack of memory, and that PyTorch did not retry with success.
  uint64_t out_of_memory = 0;
  std::optional<Failure> last_out_of_memory;
};

// The event that is being applied, and its line: for a free, the line that frees.
struct Cause {
  const Event& event;
  SiteId site;
};

struct Change {
  enum Kind { kAdded, kRemoved, kFailed };

  Kind kind;
  const Block& block;
  const Account& account;  // After the change.
  SiteId site;
  const Event& event;
};

struct Mark;

class LedgerObserver {
 public:
  virtual ~LedgerObserver() = default;
  virtual void OnChange(const Change& change) = 0;
  virtual void OnMark(const Mark& /*mark*/) {}
};

class Accounts {
 public:
  Accounts() = default;
  Accounts(const Accounts&) = delete;
  Accounts& operator=(const Accounts&) = delete;

  void Post(Change::Kind kind, const Block& block, const Cause& cause) {
    if (kind == Change::kAdded) return PostAdded(block, cause);
    if (kind == Change::kRemoved) return PostRemoved(block, cause);
    PostFailed(block, cause);
  }

  // A live block turns out to be otherwise. It counts as neither an allocation nor a free, and
  // observers see the one go and the other come.
  void Amend(Block& block, const Block& amended, const Cause& cause);

  void ForgetRecentPeaks();
  void NoteArena(const Block& block);
  void Sample(const DeviceSample& sample);

  // Every event shows that its thread's earlier calls have returned.
  void SeeThread(uint32_t thread) {
    if (freeing_.empty()) return;
    if (freeing_.back() == thread) return freeing_.pop_back();
    std::erase(freeing_, thread);
  }

  void set_observer(LedgerObserver* observer) { observer_ = observer; }
  const std::map<Device, Account>& all() const { return accounts_; }

 private:
  // With the async back end, PyTorch's own retry is a second call for the very tensor.
  struct Retry {
    uint32_t thread;
    Block request;
    std::optional<Failure> failure_before;
    std::optional<Failure> out_of_memory_before;
  };

  Account& AccountOf(Device device);
  void PostAdded(const Block& block, const Cause& cause);
  void PostRemoved(const Block& block, const Cause& cause);
  void PostFailed(const Block& block, const Cause& cause);
  void NoteFailure(Account& account, const Failure& failure, uint32_t thread);
  void ForgiveIfRetried(Account& account, const Block& block, uint32_t thread);
  void Tell(Change::Kind kind, const Block& block, const Account& account, const Cause& cause);

  std::map<Device, Account> accounts_;
  std::array<std::pair<Device, Account*>, 8> recent_{};  // By the device's kind.
  std::vector<uint32_t> freeing_;  // Threads whose last event gave memory back to a driver.
  std::optional<Retry> retry_;
  LedgerObserver* observer_ = nullptr;
};

}  // namespace vramtrace
