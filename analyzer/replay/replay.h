// Replays one process: feeds its records to a catalog and a ledger. What Python's teardown frees is
// left out, so that the end shows what the program held.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/sampled.h"
#include "replay/catalog.h"
#include "replay/ledger.h"
#include "replay/mark_search.h"
#include "replay/sites.h"

namespace vramtrace {

// The first context that a process made on a device.
struct Context {
  SiteId site = 0;
  uint32_t thread = 0;
  FrameworkId framework = kNoFramework;  // That made it.
  uint64_t most_bytes = 0;               // The driver's highest figure for the process there, or 0.

  void Serialize(auto& archive) { archive(site, thread, framework, most_bytes); }
};

class Replay final : public RecordSink {
 public:
  explicit Replay(UserCode user_code) : sites_(catalog_, std::move(user_code)) {}
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  void OnEvent(const Event& event) override;
  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override;
  void OnFact(const Fact& fact) override;

  void set_observer(LedgerObserver* observer) { ledger_.set_observer(observer_ = observer); }

  // Applies no event after that mark. Later marks of its name are still counted.
  void StopAt(const MarkName& mark) { search_.emplace(mark); }
  const std::optional<MarkSearch>& search() const { return search_; }
  const MarkCounts& mark_counts() const { return mark_counts_; }
  // Once that mark has come, this takes the place of reading on. `whole` has read to the end.
  void SkipToEndOf(const Replay& whole);

  std::vector<RegionTotals> Regions() const { return marks_.Totals(ledger_.accounts()); }
  uint64_t regions_left_out() const { return marks_.regions_left_out(); }

  const ProcessInfo& process() const { return catalog_.process(); }
  const Catalog& catalog() const { return catalog_; }
  const Sites& sites() const { return sites_; }
  const Ledger& ledger() const { return ledger_; }
  const std::optional<HostSample>& fullest_host() const { return fullest_host_; }

  // The time of the latest event or sample, the teardown's included.
  uint64_t latest_time_us() const { return latest_time_us_; }

  // Some hundreds at most, evenly taken from all that came before the end.
  const std::vector<HostSample>& host_samples() const { return host_samples_.kept(); }
  const std::map<Device, Context>& contexts() const { return contexts_; }

  // The id of the last mark by which the Python package asked for a figure.
  uint64_t last_question() const { return last_question_; }

  bool can_be_saved() const { return !ledger_.is_adopting() && !marks_after_stop_; }
  void Serialize(auto& archive) {
    archive(catalog_, sites_, ledger_, marks_, mark_counts_, fullest_host_, host_samples_,
            contexts_, latest_time_us_, last_question_, in_teardown_, held_);
    if (archive.is_loading() && search_) search_->SkipTo(mark_counts_);
  }

 private:
  // One entry of a trace's table of calls, with its origin once that has been needed.
  struct CallCache {
    Event event;
    std::optional<Origin> origin = {};
  };

  Event WithOwnIds(Event event) const;
  // The event has the catalog's ids. `origin` caches its origin.
  void Apply(const Event& event, std::optional<Origin>& origin);
  void AddContext(const Event& event);
  void ApplyMark(const Event& event);

  Catalog catalog_;
  Sites sites_;
  Ledger ledger_;
  std::vector<CallCache> calls_;
  uint64_t calls_serial_ = 0;
  LedgerObserver* observer_ = nullptr;
  Marks marks_;
  MarkCounts mark_counts_;
  std::optional<MarkSearch> search_;
  std::optional<Marks> marks_after_stop_;  // Engaged once StopAt's mark has come.
  std::optional<HostSample> fullest_host_;
  Sampled<HostSample, 512> host_samples_;
  std::map<Device, Context> contexts_;
  uint64_t latest_time_us_ = 0;
  uint64_t last_question_ = 0;
  bool in_teardown_ = false;
  std::vector<Event> held_;  // The teardown's events. They count only if the program goes on.
};

}  // namespace vramtrace
