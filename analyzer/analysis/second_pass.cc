#include "analysis/second_pass.h"

#include <algorithm>
#include <cstdint>

#include "analysis/label_scout.h"
#include "analysis/resume.h"
#include "base/error.h"

namespace vramtrace {

class SecondPass::Relay : public LedgerObserver {
 public:
  Relay(SecondPass& pass, const SecondPass::OnChange& on_change, const SecondPass::OnMark& on_mark)
      : pass_(pass),
        sites_(pass.process_.replay->sites().all().size()),
        failed_frees_(pass.process_.replay->ledger().failed_frees()),
        on_change_(on_change),
        on_mark_(on_mark) {
    for (const auto& [block, count] : pass.replay().ledger().failed_frees())
      failed_frees_[block] -= count;
  }

  void OnChange(const Change& change) override {
    // If a binary was rebuilt between the passes, this one can find lines that the first lacks.
    if (pass_.changes_left_ == 0 || std::max(change.site, change.block.site) >= sites_) return;
    --pass_.changes_left_;
    Change told = change;
    if (change.kind == Change::kRemoved && change.is_call()) {
      const auto failed = failed_frees_.find(IdentityOf(change.block));
      if (failed != failed_frees_.end() && failed->second-- > 0) told.reason = Change::kFailedFree;
    }
    on_change_(told);
  }

  void OnMark(const Mark& mark) override {
    if (pass_.marks_left_ == 0 || mark.site >= sites_) return;
    --pass_.marks_left_;
    on_mark_(mark);
  }

 private:
  SecondPass& pass_;
  size_t sites_;
  FailedFrees failed_frees_;  // Those that are still to come.
  const SecondPass::OnChange& on_change_;
  const SecondPass::OnMark& on_mark_;
};

SecondPass::SecondPass(const Analysis& analysis, const ProcessAnalysis& process, uint64_t before_us)
    : analysis_(analysis),
      process_(process),
      own_(ProcessAnalysis::Unread(process.trace, analysis.selection)),
      reader_(process.trace, symbolizer_, *own_.replay),
      start_(Resume(reader_, own_, std::min(before_us, process.replay->latest_time_us()))) {
  if (at_start().changes() > process.first_pass->changes() ||
      at_start().marks() > process.first_pass->marks())
    throw Overtaken(process.trace);
}

// It stops quietly at an error that the first pass met too, since a note tells of that.
bool SecondPass::ReadSome(LedgerObserver& observer,
                          const ProcessReader::OnBytesRead& on_bytes_read) {
  own_.replay->set_observer(&observer);
  try {
    if (reader_.ReadChunk(on_bytes_read)) return true;
    reader_.ReadAll(on_bytes_read);
  } catch (const Error&) {
    if (process_.failure.empty()) throw;
  }
  return false;
}

void SecondPass::Run(const OnChange& on_change, const OnMark& on_mark) {
  changes_left_ = process_.first_pass->changes() - at_start().changes();
  marks_left_ = on_mark ? process_.first_pass->marks() - at_start().marks() : 0;
  const ProcessReader::OnBytesRead progress =
      analysis_.progress ? analysis_.progress({process_.trace}) : nullptr;
  if (start_ && progress) progress(reader_.trace().valid_bytes());
  Relay relay(*this, on_change, on_mark);
  while (changes_left_ + marks_left_ > 0 && ReadSome(relay, progress)) {
  }
  if (changes_left_ > 0 && reader_.trace().damaged()) {
    throw Error(
        "{} is damaged after {:.3f}s, where this needs its events; its checkpoints still serve "
        "summary, lines, leaks and live at other moments",
        process_.trace.native(), static_cast<double>(replay().latest_time_us()) / 1e6);
  }
}

void TellOfEarlierBlocks(const Replay& replay, const SecondPass::OnChange& on_change) {
  std::vector<Block> blocks;
  replay.ledger().ForEachBlock([&blocks](const Block& block) { blocks.push_back(block); });
  std::sort(blocks.begin(), blocks.end(),
            [](const Block& a, const Block& b) { return a.serial < b.serial; });
  const Event now{.time_us = replay.latest_time_us()};
  for (const Block& block : blocks) {
    on_change({Change::kAdded, Change::kEarlier, block, replay.ledger().accounts().at(block.device),
               block.site, now});
  }
}

void ReplayAgain(const Analysis& analysis, const ProcessAnalysis& process,
                 const SecondPass::OnChange& on_change, const SecondPass::OnMark& on_mark) {
  // A trace that gave nothing the first time may not even open.
  if (process.first_pass->changes() + process.first_pass->marks() == 0) return;
  SecondPass pass(analysis, process);
  std::optional<LabelScout> scout;
  const Ledger& ledger = process.replay->ledger();
  if (analysis.selection.needs_labels && (ledger.has_categories() || ledger.walks() > 0))
    scout.emplace(analysis, process);
  const SecondPass::OnChange with_labels = [&](const Change& change) {
    Block block = change.block;
    if (scout) block.labels = scout->LabelsOf(change);
    on_change({change.kind, change.reason, block, change.account, change.site, change.event,
               change.line});
  };
  if (pass.start()) process.is_answered_in_part = true;
  TellOfEarlierBlocks(pass.replay(), with_labels);
  pass.Run(scout ? with_labels : on_change, on_mark);
}

}  // namespace vramtrace
