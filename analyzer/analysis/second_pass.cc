#include "analysis/second_pass.h"

#include <algorithm>
#include <cstdint>

#include "analysis/label_scout.h"
#include "base/error.h"

namespace vramtrace {
namespace {

class SecondPassObserver : public LedgerObserver {
 public:
  SecondPassObserver(const ProcessAnalysis& process,
                     const std::function<void(const Change&)>& on_change,
                     const std::function<void(const Mark&)>& on_mark)
      : changes_left_(process.first_pass->changes()),
        marks_left_(on_mark ? process.first_pass->marks() : 0),
        sites_(process.replay->sites().all().size()),
        failed_frees_(process.replay->ledger().failed_frees()),
        on_change_(on_change),
        on_mark_(on_mark) {}

  void OnChange(const Change& change) override {
    // If a binary was rebuilt between the passes, this one can find lines that the first lacks.
    if (changes_left_ == 0 || std::max(change.site, change.block.site) >= sites_) return;
    --changes_left_;
    Change told = change;
    if (change.kind == Change::kRemoved && change.is_call()) {
      const auto failed = failed_frees_.find(IdentityOf(change.block));
      if (failed != failed_frees_.end() && failed->second-- > 0) told.reason = Change::kFailedFree;
    }
    on_change_(told);
  }

  void OnMark(const Mark& mark) override {
    if (marks_left_ == 0 || mark.site >= sites_) return;
    --marks_left_;
    on_mark_(mark);
  }

 private:
  uint64_t changes_left_;
  uint64_t marks_left_;
  size_t sites_;
  FailedFrees failed_frees_;  // Those that are still to come.
  const std::function<void(const Change&)>& on_change_;
  const std::function<void(const Mark&)>& on_mark_;
};

}  // namespace

void ReadAgain(const ProcessAnalysis& process, Symbolizer& symbolizer, Replay& replay,
               const ProcessReader::OnBytesRead& on_bytes_read) {
  if (const auto& search = process.replay->search()) replay.StopAt(search->wanted());
  try {
    ReadProcess(process.trace, symbolizer, replay, on_bytes_read);
  } catch (const Error&) {
    if (process.failure.empty()) throw;
  }
}

void ReplayAgain(const Analysis& analysis, const ProcessAnalysis& process,
                 const std::function<void(const Change&)>& on_change,
                 const std::function<void(const Mark&)>& on_mark) {
  std::optional<LabelScout> scout;
  const Ledger& ledger = process.replay->ledger();
  if (analysis.selection.needs_labels && (ledger.has_categories() || ledger.walks() > 0))
    scout.emplace(process, analysis.selection.user_code);
  const std::function<void(const Change&)> with_labels = [&](const Change& change) {
    Block block = change.block;
    if (scout) block.labels = scout->LabelsOf(change);
    on_change({change.kind, change.reason, block, change.account, change.site, change.event,
               change.line});
  };
  SecondPassObserver observer(process, scout ? with_labels : on_change, on_mark);
  Symbolizer symbolizer;
  Replay replay(analysis.selection.user_code);
  replay.set_observer(&observer);
  ReadAgain(process, symbolizer, replay,
            analysis.progress ? analysis.progress({process.trace}) : nullptr);
}

}  // namespace vramtrace
