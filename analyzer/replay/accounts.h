// Keeps the account of each device of one process. Every block comes and goes through here, and is
// then reported to the observer.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "replay/change.h"

namespace vramtrace {

// The event that is being applied, and its line: for a free, the line that frees.
struct CallSite {
  const Event& event;
  SiteId site;
};

// Tells a block from the others that have had its address.
inline auto IdentityOf(const Block& block) {
  return std::tuple(block.address, block.allocated_us, block.bytes, block.site, block.api);
}
// How many of each block's frees failed.
using FailedFrees = absl::flat_hash_map<decltype(IdentityOf({})), int64_t>;

class Accounts {
 public:
  Accounts() = default;
  Accounts(const Accounts&) = delete;
  Accounts& operator=(const Accounts&) = delete;

  // Counts an allocation or, if the event is a failed free, takes that free back. Sets the block's
  // `counters` and `serial`.
  void Add(Block& block, const CallSite& call);
  void Remove(const Block& block, const CallSite& call);
  void Fail(const Block& block, const CallSite& call);
  // Replaces a live block. That counts as neither an allocation nor a free.
  void Amend(Block& block, const Block& amended, Change::Reason reason, const CallSite& call);

  void ForgetRecentPeaks();
  void NoteArena(const Block& block);
  void Sample(const DeviceSample& sample);

  // Call it before each event, which shows that its thread's earlier calls have returned.
  void SeeThread(uint32_t thread) {
    if (thread != thread_) SwitchTo(thread);
    is_freeing_ = false;
  }

  void set_observer(LedgerObserver* observer) { observer_ = observer; }
  const std::map<Device, Account>& all() const { return accounts_; }
  uint64_t last_serial() const { return last_serial_; }
  const FailedFrees& failed_frees() const { return failed_frees_; }

  void Serialize(auto& archive) {
    archive(accounts_, counter_examples_, last_serial_, has_failed_, thread_, is_freeing_,
            others_freeing_, retry_, refused_threads_, failed_frees_);
    if (!archive.is_loading()) return;
    for (Block& example : std::exchange(counter_examples_, {})) FindCounters(example);
  }

 private:
  // A failure that may yet be undone: with the async back end, PyTorch's own retry is a second call
  // for the same tensor.
  struct Retry {
    uint32_t thread;
    Block request;
    std::optional<Failure> failure_before;
    std::optional<Failure> out_of_memory_before;
    bool had_succeeded;
    bool had_retried;

    void Serialize(auto& archive) {
      archive(thread, request, failure_before, out_of_memory_before, had_succeeded, had_retried);
    }
  };

  // The sums that a block counts in. Blocks with the same line, device, role and holder share them,
  // so they are looked up once.
  struct CounterRefs {
    Account* account = nullptr;
    std::vector<std::pair<Tally*, Tally::Entry*>> lines = {};  // One for each of its layers.
    // These two are null unless the block is in use.
    LineTotals* line_in_use = nullptr;
    Holders::Share* holder = nullptr;
  };

  void FindCounters(Block& block);
  void AddCounters(const Block& block);
  template <Change::Kind kKind>
  void Post(Change::Reason reason, const Block& block, const CallSite& call);
  void SwitchTo(uint32_t thread);
  void NoteFailure(Account& account, const Failure& failure);
  void NoteSuccess(Account& account, const Block& block, uint32_t thread);
  void ForgiveIfRetried(Account& account, const Block& block, uint32_t thread);

  std::map<Device, Account> accounts_;
  std::vector<CounterRefs> counters_;
  std::vector<Block> counter_examples_;  // A block of each, from which they can be made again.
  absl::flat_hash_map<uint64_t, uint32_t> counter_ids_;
  // By site: the key and id that its last block had, which its next nearly always has too.
  std::vector<std::pair<uint64_t, uint32_t>> last_counter_ids_;
  uint64_t last_serial_ = 0;
  bool has_failed_ = false;
  uint32_t thread_ = 0;      // Of the latest event.
  bool is_freeing_ = false;  // That event gave memory back to a driver, and may not have returned.
  std::vector<uint32_t> others_freeing_;  // The other threads whose last event did so.
  std::optional<Retry> retry_;
  absl::flat_hash_set<uint32_t> refused_threads_;  // A segment has failed since their last block.
  FailedFrees failed_frees_;
  LedgerObserver* observer_ = nullptr;
};

}  // namespace vramtrace
