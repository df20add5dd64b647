// The sums of one process, device by device. Blocks come and go only through Accounts.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "replay/block.h"
#include "replay/footprint.h"
#include "replay/holders.h"
#include "replay/layer_tallies.h"
#include "replay/movement.h"

namespace vramtrace {

struct Failure {
  // The same in CUDA's runtime and driver, and in HIP. A framework gives no status.
  static constexpr int kVendorsOutOfMemory = 2;

  bool is_for_memory() const { return status == 0 || status == kVendorsOutOfMemory; }

  Block request;
  int status = 0;
};

struct Account {
  const Tally& operator[](Layer layer) const { return tallies[layer]; }

  std::vector<Holding> HoldingsAtPeak() const;  // Largest first.
  uint64_t CacheAtPeak() const;

  LayerTallies tallies;
  Holders holders;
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

  enum Reason {
    kCall,        // It was allocated, or freed.
    kAmendment,   // It turns out to be otherwise, so it goes as it was and comes as it is.
    kFailedFree,  // It comes back, since its last free has failed; or, in a second replay, it goes
                  // by that free.
  };

  // A failed free, or a shape that comes late, is nothing that the allocator did.
  bool reaches_allocator() const {
    return reason != kFailedFree && event.action != Action::kDescribe;
  }

  Kind kind;
  const Block& block;
  const Account& account;  // After the change.
  SiteId site;
  const Event& event;
  Reason reason = kCall;
};

inline auto KeyOfFreed(const Block& block) {
  return std::tuple(block.address, block.born_us, block.bytes, block.site, block.api);
}

// How many of each block's frees were taken back.
using FailedFrees = absl::flat_hash_map<decltype(KeyOfFreed({})), int64_t>;

struct Mark;

class LedgerObserver {
 public:
  virtual ~LedgerObserver() = default;
  virtual void OnChange(const Change& change) = 0;
  virtual void OnMark(const Mark& /*mark*/) {}

  // If so, the blocks in use come and go through OnMovements instead, many at a time.
  virtual bool takes_movements() const { return false; }
  virtual void OnMovements(std::span<const Movement> /*movements*/) {}
};

class Accounts {
  // What a block's coming or going is counted as.
  enum class Count { kAllocation, kFree, kFreeTakenBack, kComing, kGoing };

 public:
  Accounts() = default;
  Accounts(const Accounts&) = delete;
  Accounts& operator=(const Accounts&) = delete;

  // Sets its `book`, which holds for all blocks that differ only in address, size, shape and time.
  void OpenBook(Block& block);

  // These take a block that has its book.
  void Add(const Block& block, const Cause& cause);
  void Remove(const Block& block, const Cause& cause);

  // The same for a series of events of one thread, each of which allocates or frees one block that
  // counts as in use. It is possible only if `takes_runs`, and nothing else may be done meanwhile.
  class Run {
   public:
    explicit Run(Accounts& accounts);

    size_t room() const;
    void Add(const Block& block, const Mover& mover);
    void Remove(const Block& block, const Mover& mover, uint64_t time_us);
    size_t End();  // Returns its length.

   private:
    template <Count kCount>
    void Post(const Block& block, const Mover& mover, uint64_t time_us);

    Accounts& accounts_;
    Movement* next_;
  };
  bool takes_runs() const { return !retry_ && !wants_changes_; }

  // Opens its book and adds it or, if the cause is a free that has failed, takes that free back.
  void Admit(Block& block, const Cause& cause);

  void Fail(const Block& block, const Cause& cause);

  // Gives the observer the movements that are waiting.
  void Flush();

  // A live block turns out to be otherwise. It counts as neither an allocation nor a free, and
  // observers see the one go and the other come.
  void Amend(Block& block, const Block& amended, const Cause& cause);

  void ForgetRecentPeaks();
  void NoteArena(const Block& block);
  void Sample(const DeviceSample& sample);

  // Every event shows that its thread's earlier calls have returned.
  void SeeThread(uint32_t thread) {
    if (thread != thread_) [[unlikely]]
      SwitchTo(thread);
    SeeSameThread();
  }

  void set_observer(LedgerObserver* observer);
  const std::map<Device, Account>& all() const { return accounts_; }
  const FailedFrees& failed_frees() const { return failed_frees_; }

 private:
  // With the async back end, PyTorch's own retry is a second call for the very tensor.
  struct Retry {
    uint32_t thread;
    Block request;
    std::optional<Failure> failure_before;
    std::optional<Failure> out_of_memory_before;
  };

  // The sums that some blocks count in, found once for them all.
  struct Book {
    struct OtherLine {
      Tally* tally = nullptr;
      Tally::Entry* line = nullptr;
    };

    Account* account = nullptr;
    Tally::Entry* line = nullptr;  // This and the next are null unless they are in use.
    Holders::Share* holder = nullptr;
    std::array<OtherLine, 2> other_lines{};  // In the layers that have tallies of their own.
    SiteId site = 0;
    uint8_t layers = 0;
    bool is_tensor = false;
    bool is_stream_ordered = false;  // And a driver's.
    bool has_side_sums = false;      // Other lines, or that of stream-ordered memory.
  };
  using BookKey = std::tuple<SiteId, NameId, int16_t, DeviceKind, Role, uint8_t, bool>;

  static constexpr bool IsComing(Count count) {
    return count != Count::kFree && count != Count::kGoing;
  }

  static constexpr Change::Reason ReasonOf(Count count) {
    if (count == Count::kFreeTakenBack) return Change::kFailedFree;
    return count == Count::kAllocation || count == Count::kFree ? Change::kCall
                                                                : Change::kAmendment;
  }

  template <Count kCount>
  static void Enter(Tally& tally, Tally::Entry& line, const Block& block);
  template <Count kCount>
  void EnterOnTheSide(const Book& book, const Block& block);
  template <Count kCount>
  static void EnterInUse(const Book& book, const Block& block, const Mover& mover, uint64_t time_us,
                         Movement& movement);
  template <Count kCount>
  void Post(const Block& block, const Cause& cause);

  void SeeSameThread() { is_freeing_ = false; }
  void SwitchTo(uint32_t thread);
  void Prepare(Account& account, LayerSet layers);
  static void FindOtherLines(Book& book);
  void NoteFailure(Account& account, const Failure& failure, uint32_t thread);
  void ForgiveIfRetried(Account& account, const Block& block, uint32_t thread);
  void Tell(Change::Kind kind, Change::Reason reason, const Block& block, const Account& account,
            Cause cause);

  std::map<Device, Account> accounts_;
  std::vector<Book> books_;
  absl::flat_hash_map<BookKey, uint32_t> book_ids_;
  uint32_t lines_in_use_ = 0;
  uint32_t thread_ = 0;
  bool is_freeing_ = false;  // That thread's last event gave memory back to a driver.
  std::vector<uint32_t> others_freeing_;
  std::optional<Retry> retry_;
  FailedFrees failed_frees_;
  LedgerObserver* observer_ = nullptr;
  bool wants_changes_ = false;  // There is an observer, and it takes no movements.
  size_t waiting_ = 0;
  std::array<Movement, kMostMovements> movements_;
};

}  // namespace vramtrace
