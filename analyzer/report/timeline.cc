#include "report/timeline.h"

#include <algorithm>
#include <span>

#include "format/text.h"

namespace vramtrace::report {
namespace {

constexpr size_t kMostBands = 8;
constexpr size_t kFigures = 4;  // Of a moment, before its bands.

// This many changes are kept one by one: all there are, or those around the moments that matter.
constexpr size_t kUnthinned = 24'000;

constexpr size_t kRoomForKinds = 2'000'000;
constexpr double kBytesPerRow = 20;  // With the one that takes it out again.
constexpr size_t kMostRows = 60;
constexpr size_t kMostRowsInFull = 600;

// A group is chosen for its share of the peak, and for its own highest. Those that keep what they
// take lie lowest, where the others do not shake them.
std::vector<SiteId> ChooseBands(const Tally& tally) {
  std::vector<LineTotals> lines = tally.Lines();
  std::stable_sort(lines.begin(), lines.end(), [](const LineTotals& a, const LineTotals& b) {
    return a.at_peak_bytes + a.high_bytes / 2 > b.at_peak_bytes + b.high_bytes / 2;
  });
  lines.resize(std::min(lines.size(), kMostBands));
  const auto order = [](const LineTotals& line) {
    return std::pair(line.live_bytes < line.high_bytes / 2, line.site);
  };
  std::sort(lines.begin(), lines.end(),
            [&order](const LineTotals& a, const LineTotals& b) { return order(a) < order(b); });
  std::vector<SiteId> bands;
  bands.reserve(lines.size());
  for (const LineTotals& line : lines) bands.push_back(line.site);
  return bands;
}

std::set<uint64_t> ChooseMoments(const TimelinePlan& plan, const std::set<uint64_t>& centres,
                                 uint64_t reach) {
  std::set<uint64_t> wanted = {plan.first};
  for (const TimelinePoint& level : plan.levels) wanted.insert(level.number);
  for (const FailedRequest& failure : plan.failures) wanted.insert(failure.number);
  for (const MarkSampler::Kept& mark : plan.marks.kept()) {
    for (const MarkSampler::Instant& instant : {mark.begin, mark.end.value_or(mark.begin)})
      wanted.insert(std::max<uint64_t>(plan.ChangesAt(instant), 1) - 1);
  }
  for (const uint64_t centre : centres) {
    for (uint64_t number = centre - std::min(centre, reach);
         number <= centre + reach && number < plan.changes; ++number) {
      wanted.insert(number);
    }
  }
  return wanted;
}

// A moment's share of the room for listings. The more changes since the last, the more its listing
// differs.
double Weight(uint64_t changes_since_last) {
  return 5 + static_cast<double>(std::min<uint64_t>(changes_since_last, 30));
}

}  // namespace

Timeline::Timeline(const ReportSection& section, const TimelinePlan& plan, GroupTotals& totals,
                   Tables& tables)
    : section_(section),
      plan_(plan),
      groups_(totals.groups),
      tables_(tables),
      in_full_{plan.peak, plan.changes - 1},
      bands_(ChooseBands(totals.tally)),
      band_bytes_(bands_.size()),
      last_figures_(kFigures + bands_.size()) {
  if (!plan.failures.empty()) in_full_.insert(plan.failures.back().number);
  const uint64_t unthinned = section.Share(kUnthinned);
  reach_ = plan.changes <= unthinned ? unthinned : unthinned / (2 * in_full_.size());
  const std::set<uint64_t> wanted = ChooseMoments(plan, in_full_, reach_);
  wanted_.assign(wanted.rbegin(), wanted.rend());
  double weights = 0;
  uint64_t last = 0;
  for (const uint64_t number : wanted) weights += Weight(number - std::exchange(last, number));
  room_ = static_cast<double>(section.Share(kRoomForKinds)) / 10;
  room_per_weight_ = 9 * room_ / weights;
}

void Timeline::Add(uint64_t number, const Change& change) {
  time_us_ = std::max(time_us_, change.event.time_us);
  if (change.kind != Change::kFailed) Count(change.block, change.kind == Change::kAdded);
  while (!wanted_.empty() && wanted_.back() < number) wanted_.pop_back();
  if (wanted_.empty() || wanted_.back() != number || number < plan_.first) return;
  Keep({number, time_us_, change.account[section_.layer].totals().live_bytes,
        change.account[Layer::kDriver].totals().live_bytes});
}

void Timeline::Add(uint64_t number, uint64_t time_us, const std::vector<Block>& blocks) {
  Clear();
  TimelinePoint point{number, time_us_ = std::max(time_us_, time_us)};
  for (const Block& block : blocks) {
    Count(block, true);
    if (block.In(section_.layer)) point.bytes += block.bytes;
    if (block.In(Layer::kDriver)) point.reserved += block.bytes;
  }
  Keep(point);
}

void Timeline::Add(const CoarseTimeline::Moment& moment) {
  Clear();
  for (const auto& [site, bytes] : moment.lines) {
    const auto band = std::find(bands_.begin(), bands_.end(), site);
    if (band != bands_.end()) band_bytes_[band - bands_.begin()] = bytes;
  }
  TimelinePoint point = moment.point;
  point.time_us = time_us_ = std::max(time_us_, point.time_us);
  Keep(point);
}

void Timeline::Clear() {
  if (!kinds_.empty()) kinds_.clear();
  std::fill(band_bytes_.begin(), band_bytes_.end(), 0);
}

void Timeline::Count(const Block& block, bool added) {
  if (!block.In(section_.layer)) return;
  const Groups::Id group = groups_.Of(block);
  const uint64_t signed_bytes = added ? block.bytes : -block.bytes;
  const auto band = std::find(bands_.begin(), bands_.end(), group);
  if (band != bands_.end()) band_bytes_[band - bands_.begin()] += signed_bytes;
  const auto entry =
      kinds_.try_emplace({group, block.shape, block.role, block.name}, Kind{group, block}).first;
  Kind& kind = entry->second;
  kind.bytes += signed_bytes;
  added ? ++kind.blocks : --kind.blocks;
  if (kind.blocks == 0) kinds_.erase(entry);
}

void Timeline::Keep(const TimelinePoint& point) {
  const uint64_t number = point.number;
  std::vector<uint64_t> figures = {number, point.time_us, point.bytes, point.reserved};
  figures.insert(figures.end(), band_bytes_.begin(), band_bytes_.end());
  std::vector<int64_t> row(figures.size());
  for (size_t i = 0; i < row.size(); ++i) {
    row[i] = static_cast<int64_t>(figures[i] - last_figures_[i]);
  }
  // A coarse timeline's moments list no blocks, and were given no share of the room.
  if (!kinds_.empty()) room_ += room_per_weight_ * Weight(number - last_figures_.front());
  last_figures_ = std::move(figures);
  ListKinds(in_full_.contains(number), row);
  moments_.push_back(row);
}

// Returns each with its index in the page's table. Kinds that read alike share one.
std::vector<std::pair<size_t, Timeline::Held>> Timeline::LargestKinds(bool in_full) {
  std::vector<Kind*> kinds;
  kinds.reserve(kinds_.size());
  for (auto& [key, kind] : kinds_) kinds.push_back(&kind);
  const size_t most = std::min(kinds.size(), in_full ? kMostRowsInFull : kMostRows);
  const auto order = [](const Kind* kind) {
    const Block& block = kind->example;
    return std::tuple(~kind->bytes, kind->group, block.shape, block.role, block.name);
  };
  std::partial_sort(kinds.begin(), kinds.begin() + static_cast<ptrdiff_t>(most), kinds.end(),
                    [&order](const Kind* a, const Kind* b) { return order(a) < order(b); });
  std::vector<std::pair<size_t, Held>> largest;
  for (Kind* kind : std::span(kinds).first(most)) {
    if (!kind->index && !in_full && room_ <= 0) continue;
    const size_t text_before = tables_.kinds.bytes() + tables_.sites.bytes();
    const size_t index =
        kind->index ? *kind->index : tables_.KindIndex(kind->example, *section_.process->replay);
    kind->index = index;
    room_ -= static_cast<double>(tables_.kinds.bytes() + tables_.sites.bytes() - text_before);
    auto same = std::find_if(largest.begin(), largest.end(),
                             [index](const auto& entry) { return entry.first == index; });
    if (same == largest.end()) same = largest.insert(same, {index, {}});
    same->second.blocks += kind->blocks;
    same->second.bytes += kind->bytes;
  }
  return largest;
}

// If there is no room for a kind's new figures, it is taken off the list, so that what is listed
// stays true.
void Timeline::ListKinds(bool in_full, std::vector<int64_t>& row) {
  const auto list = [&row](size_t index, const Held& held) {
    row.insert(row.end(), {static_cast<int64_t>(index), static_cast<int64_t>(held.blocks),
                           static_cast<int64_t>(held.bytes)});
  };
  std::map<size_t, Held> before = std::exchange(listed_, {});
  for (const auto& [index, held] : LargestKinds(in_full)) {
    const auto known = before.find(index);
    if (known == before.end() || known->second != held) {
      if (!in_full && room_ <= 0) continue;
      room_ -= kBytesPerRow;
      list(index, held);
    }
    listed_[index] = held;
    before.erase(index);
  }
  for (const auto& [index, held] : before) list(index, {});
}

Json Timeline::Finish() && {
  const Replay& replay = *section_.process->replay;
  std::vector<size_t> bands;
  bands.reserve(bands_.size());
  for (const Groups::Id group : bands_)
    bands.push_back(tables_.GroupIndex(groups_.example(group), replay));
  Json failures = Json::array();
  for (const auto& [number, request] : plan_.failures) {
    failures.push_back({{"number", number},
                        {"bytes", request.bytes},
                        {"contents", Elide(FormatContents(request, replay))},
                        {"site", tables_.SiteIndex(request.site, replay)}});
  }
  const auto describe = [this](const MarkSampler::Instant& instant) {
    return Json{{"number", plan_.ChangesAt(instant)}, {"time", instant.time_us}};
  };
  Json marks = Json::array();
  for (const MarkSampler::Kept& mark : plan_.marks.kept()) {
    marks.push_back({{"name", Elide(mark.name)},
                     {"begin", describe(mark.begin)},
                     {"end", mark.end ? describe(*mark.end) : Json()},
                     {"is_region", mark.is_region}});
  }
  return {{"changes", plan_.changes},
          {"peak", plan_.peak},
          {"bands", bands},
          {"failures", std::move(failures)},
          {"marks", std::move(marks)},
          {"all_marks", plan_.marks.count()},
          {"moments", std::move(moments_)}};
}

}  // namespace vramtrace::report
