#include "analysis/diff.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "analysis/contents.h"

namespace vramtrace {
namespace {

using Side = DiffRow::Side;

std::vector<Side> SidesOf(const Analysis& run, const std::optional<ProcessDevice>& device,
                          GroupBy by) {
  if (!device) return {};
  const Replay& replay = device->replay();
  const GroupTotals totals = SumOverRun(run, *device, by);
  std::vector<Side> sides;
  for (const LineTotals& group : totals.tally.Lines()) {
    if (group.allocations == 0 && by != GroupBy::kLine) continue;  // Its blocks all went to others.
    sides.push_back({&replay, totals.groups.example(group.site),
                     totals.groups.has_one_line(group.site), group.high_bytes,
                     replay.catalog().FindShape(group.largest_shape)});
  }
  // Lines with the same text are paired in the order in which they stand.
  const auto order = [](const Site& site) {
    return std::tie(site.symbol.file, site.symbol.line, site.module, site.offset);
  };
  std::stable_sort(sides.begin(), sides.end(), [&order](const Side& a, const Side& b) {
    return order(a.site()) < order(b.site());
  });
  return sides;
}

// Each of the key's matchings is tried on the groups that those before it left over.
std::vector<DiffRow> Match(std::vector<Side> before, std::vector<Side> after, const GroupKey& key) {
  std::vector<DiffRow> rows;
  for (int matching = 0; matching < GroupKey::kMatchings; ++matching) {
    std::map<std::string, std::pair<std::deque<Side>, std::deque<Side>>> alike;
    for (const Side& side : std::exchange(before, {}))
      alike[key.match(side.example, *side.replay, matching)].first.push_back(side);
    for (const Side& side : std::exchange(after, {}))
      alike[key.match(side.example, *side.replay, matching)].second.push_back(side);
    for (auto& [match, sides] : alike) {
      auto& [earlier, later] = sides;
      while (!match.empty() && !earlier.empty() && !later.empty()) {
        // Where one of several equal lines has come or gone, it is the one whose bytes have no
        // match.
        const bool differ = earlier.front().bytes != later.front().bytes;
        if (differ && later.size() > earlier.size()) {
          after.push_back(later.front());
        } else if (differ && earlier.size() > later.size()) {
          before.push_back(earlier.front());
          earlier.pop_front();
          continue;
        } else {
          rows.push_back({earlier.front(), later.front(), later.front()});
          earlier.pop_front();
        }
        later.pop_front();
      }
      before.insert(before.end(), earlier.begin(), earlier.end());
      after.insert(after.end(), later.begin(), later.end());
    }
  }
  for (const Side& side : before) rows.push_back({side, std::nullopt, side});
  for (const Side& side : after) rows.push_back({std::nullopt, side, side});
  return rows;
}

bool AreAlike(const Shape* a, const Shape* b) {
  if (a == nullptr || b == nullptr) return a == b;
  return std::tie(a->dtype, a->dtype_name, a->item_bytes, a->sizes) ==
         std::tie(b->dtype, b->dtype_name, b->item_bytes, b->sizes);
}

uint64_t SizeOfChange(const DiffRow& row) {
  return std::max(row.bytes_before(), row.bytes_after()) -
         std::min(row.bytes_before(), row.bytes_after());
}

// What follows from a change is often larger than the change. So a new line of some weight goes
// first when the peak rose, and one that has gone when it fell. A line that was only reworded shows
// as one gone and one new, with the same function and bytes: those go last.
void PutLikeliestFirst(std::vector<DiffRow>& rows, bool rose) {
  constexpr int kGone = 1;
  constexpr int kNew = 2;
  std::map<std::tuple<std::string, std::string, uint64_t>, int> seen_as;
  const auto function_and_bytes = [](const DiffRow& row) {
    const Site& site = row.latest.site();
    const Path path =
        site.has_line() ? NearbyFile(site, row.latest.replay->process()) : site.module;
    return std::tuple(path.filename().native(), site.symbol.function, row.latest.bytes);
  };
  uint64_t largest = 0;
  for (const DiffRow& row : rows) {
    if (!row.before || !row.after) seen_as[function_and_bytes(row)] |= row.before ? kGone : kNew;
    largest = std::max(largest, SizeOfChange(row));
  }
  const auto weight = [&](const DiffRow& row) {
    const bool is_in_one_run = !row.before || !row.after;
    if (is_in_one_run && seen_as[function_and_bytes(row)] == (kGone | kNew))
      return std::tuple(false, false, uint64_t{0});
    const bool goes_with_peak = (row.bytes_after() > row.bytes_before()) == rose;
    return std::tuple(goes_with_peak, is_in_one_run && SizeOfChange(row) >= largest / 10,
                      SizeOfChange(row));
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&weight](const DiffRow& a, const DiffRow& b) { return weight(a) > weight(b); });
}

void CompareCategories(Diff& diff) {
  if (!diff.before || !diff.after || diff.after->layer != Layer::kInUse) return;
  const Contents before = ContentsAtPeak(*diff.before->process, diff.before->device);
  const Contents after = ContentsAtPeak(*diff.after->process, diff.after->device);
  // A trace from before there were categories has no passes, and would seem to have lost them all.
  if (!before.is_known() || !after.is_known() || !diff.before->replay().ledger().has_categories() ||
      !diff.after->replay().ledger().has_categories())
    return;
  for (size_t i = 0; i < kCategories; ++i) {
    const std::pair bytes(before.ByCategory().at(i), after.ByCategory().at(i));
    if (bytes.first != bytes.second) diff.categories.emplace_back(static_cast<Category>(i), bytes);
  }
  const auto change = [](const auto& row) {
    return std::max(row.second.first, row.second.second) -
           std::min(row.second.first, row.second.second);
  };
  std::stable_sort(diff.categories.begin(), diff.categories.end(),
                   [&change](const auto& a, const auto& b) { return change(a) > change(b); });
}

}  // namespace

bool AreOneRun(const Analysis& before, const Analysis& after) {
  const auto identity = [](const ProcessAnalysis& process) {
    return std::tuple(process.info().start_unix_us, process.info().pid, process.info().host);
  };
  std::set<std::tuple<int64_t, int32_t, std::string>> earlier;
  for (const ProcessAnalysis& process : before.processes) earlier.insert(identity(process));
  return std::any_of(after.processes.begin(), after.processes.end(),
                     [&](const ProcessAnalysis& it) {
                       return it.info().pid != 0 && earlier.contains(identity(it));
                     });
}

Diff Compare(const Analysis& before, const Analysis& after, GroupBy by) {
  Diff diff{&before, &after, by, Heaviest(before), Heaviest(after)};
  diff.is_one_run = AreOneRun(before, after);
  for (DiffRow& row :
       Match(SidesOf(before, diff.before, by), SidesOf(after, diff.after, by), KeyOf(by))) {
    if (row.before && row.after) {
      const uint32_t line_before = row.before->site().symbol.line;
      if (by == GroupBy::kLine && line_before != row.after->site().symbol.line) {
        row.moved_from = line_before;
        ++diff.moved;
      }
      if (SizeOfChange(row) == 0 && AreAlike(row.before->largest, row.after->largest)) {
        ++diff.unchanged;
        continue;
      }
    }
    diff.rows.push_back(row);
  }
  CompareCategories(diff);
  PutLikeliestFirst(diff.rows, diff.peak_after() >= diff.peak_before());
  for (const PeakChange& change : ComparePeaks(before, after)) {
    if (!diff.other_growth && change.growth() > 0 && diff.after &&
        change.device != diff.after->device)
      diff.other_growth = change;
    if (after.selection.layer == Layer::kInUse &&
        change.reserved_growth() > diff.reserved_growth.value_or(PeakChange()).reserved_growth())
      diff.reserved_growth = change;
  }
  return diff;
}

}  // namespace vramtrace
