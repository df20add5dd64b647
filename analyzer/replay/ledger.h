// The live blocks of one process, and their sums. All accounting is here.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <optional>

#include "replay/device.h"
#include "replay/sites.h"
#include "replay/tally.h"

namespace vramtrace {

enum class Layer { kDriver, kFramework, kInUse };
inline constexpr std::array kLayers = {Layer::kDriver, Layer::kFramework, Layer::kInUse};

struct Block {
  bool In(Layer layer) const {
    if (layer == Layer::kInUse) return !is_segment;
    return IsFramework(api) == (layer == Layer::kFramework);
  }

  uint64_t bytes = 0;      // As rounded by the allocator.
  uint64_t own_bytes = 0;  // As the tensor's shape has it, else the same.
  SiteId site = 0;
  uint32_t shape = 0;
  Device device;
  Api api = Api::kNone;

  // A segment is a driver block that a framework carves its tensors from. Leaving it out of what is
  // in use is what keeps those bytes from being counted twice.
  bool is_segment = false;
};

struct Failure {
  Block request;
  int status = 0;
};

struct Account {
  const Tally& operator[](Layer layer) const { return tallies[static_cast<size_t>(layer)]; }

  std::array<Tally, kLayers.size()> tallies;
  uint64_t tensor_bytes = 0;  // The tensors' own.

  // Not counting a segment's: the framework may retry with success, or else reports its own.
  std::optional<Failure> last_failure;
};

struct Change {
  enum Kind { kAdded, kRemoved, kFailed };

  Kind kind;
  const Block& block;
  const Account& account;  // After the change.
  SiteId site;             // Where it happened: for a free, the line that frees.
  const Event& event;
};

class LedgerObserver {
 public:
  virtual ~LedgerObserver() = default;
  virtual void OnChange(const Change& change) = 0;
};

// Calls that changed no total.
struct Oddities {
  uint64_t unknown_frees = 0;
  uint64_t failed_frees = 0;
  uint64_t unseen_frees = 0;  // A live block's address was handed out again.
};

class Ledger {
 public:
  // `shape` is the event's, if it has one.
  void Apply(const Event& event, const Origin& origin, const Shape* shape);

  void set_observer(LedgerObserver* observer) { observer_ = observer; }

  const std::map<Device, Account>& accounts() const { return accounts_; }
  const Oddities& oddities() const { return oddities_; }

 private:
  using Blocks = absl::flat_hash_map<uint64_t, Block>;
  struct LastFree {
    uint64_t address = 0;
    std::optional<Block> block;
  };

  Blocks& SpaceOf(const Event& event);
  void Allocate(const Event& event, const Block& block);
  void Fail(const Event& event, const Block& request);
  void Free(const Event& event, SiteId site);
  void CancelFree(const Event& event, SiteId site);
  void Post(Change::Kind kind, const Block& block, SiteId site, const Event& event);

  std::array<Blocks, 4> spaces_;
  absl::flat_hash_map<uint32_t, LastFree> last_frees_;  // By thread.
  std::map<Device, Account> accounts_;
  Oddities oddities_;
  LedgerObserver* observer_ = nullptr;
};

}  // namespace vramtrace
