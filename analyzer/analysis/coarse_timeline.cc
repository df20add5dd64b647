#include "analysis/coarse_timeline.h"

namespace vramtrace {
namespace {

constexpr size_t kMostStretches = 640;
constexpr size_t kLinesOfMoment = 24;

// UINT64_MAX if there is none.
uint64_t NextMultiple(uint64_t value, int bits) {
  const uint64_t last = value | ((uint64_t{1} << bits) - 1);
  return last == UINT64_MAX ? last : last + 1;
}

}  // namespace

[[gnu::noinline]] void CoarseTimeline::Begin(uint64_t time_us) {
  if (changes_ > 0) stretches_.push_back(OpenStretch());
  while (stretches_.size() > kMostStretches) Widen();
  // The first change stays a stretch of its own, so that the timeline begins with it.
  next_number_ = changes_ == 0 ? 1 : NextMultiple(changes_, number_bits_);
  next_time_us_ = NextMultiple(time_us, time_bits_);
}

[[gnu::noinline]] void CoarseTimeline::AddFailure(const Block& request) {
  failures_.push_back({changes_ - 1, request});
  if (failures_.size() > FailedRequest::kMostKept) failures_.pop_front();
}

CoarseTimeline::Stretch CoarseTimeline::OpenStretch() const {
  std::vector<SiteId> sites;
  for (SiteId site = 0; site < lines_.size(); ++site) {
    if (lines_[site].high_bytes > 0) sites.push_back(site);
  }
  const size_t kept = std::min(sites.size(), kLinesOfMoment);
  std::partial_sort(sites.begin(), sites.begin() + static_cast<ptrdiff_t>(kept), sites.end(),
                    [this](SiteId a, SiteId b) {
                      return std::pair(lines_[a].high_bytes, b) >
                             std::pair(lines_[b].high_bytes, a);
                    });
  sites.resize(kept);
  Stretch stretch = open_;
  for (const SiteId site : sites) {
    const Line& line = lines_[site];
    const auto add = [site](Moment& moment, uint64_t bytes) {
      if (bytes > 0) moment.lines.emplace_back(site, bytes);
    };
    add(stretch.highest, line.at_highest.Given(line.bytes, IdOf(open_.highest)));
    add(stretch.lowest, line.at_lowest.Given(line.bytes, IdOf(open_.lowest)));
    add(stretch.last, line.bytes);
  }
  return stretch;
}

// Doubles the stretches along the axis that cuts the run most often.
void CoarseTimeline::Widen() {
  const auto place = [this](const Stretch& stretch) {
    return std::pair(stretch.last.point.number >> number_bits_,
                     stretch.last.point.time_us >> time_bits_);
  };
  size_t cuts_by_number = 0;
  size_t cuts_by_time = 0;
  for (size_t i = 1; i < stretches_.size(); ++i) {
    cuts_by_number += place(stretches_[i]).first != place(stretches_[i - 1]).first ? 1 : 0;
    cuts_by_time += place(stretches_[i]).second != place(stretches_[i - 1]).second ? 1 : 0;
  }
  int& bits = cuts_by_number > cuts_by_time ? number_bits_ : time_bits_;
  bits = std::min(bits + 1, 63);
  for (Stretch& stretch : std::exchange(stretches_, {})) {
    if (stretches_.size() < 2 || place(stretches_.back()) != place(stretch)) {
      stretches_.push_back(std::move(stretch));
      continue;
    }
    Stretch& joined = stretches_.back();
    if (stretch.highest.point.bytes > joined.highest.point.bytes)
      joined.highest = std::move(stretch.highest);
    if (stretch.lowest.point.bytes < joined.lowest.point.bytes)
      joined.lowest = std::move(stretch.lowest);
    joined.last = std::move(stretch.last);
  }
}

std::vector<CoarseTimeline::Moment> CoarseTimeline::Moments() const {
  std::vector<Moment> moments;
  const auto add = [&moments](const Stretch& stretch) {
    const bool falls = stretch.highest.point.number < stretch.lowest.point.number;
    for (const Moment* moment : {falls ? &stretch.highest : &stretch.lowest,
                                 falls ? &stretch.lowest : &stretch.highest, &stretch.last}) {
      if (moments.empty() || moments.back().point.number != moment->point.number)
        moments.push_back(*moment);
    }
  };
  for (const Stretch& stretch : stretches_) add(stretch);
  if (changes_ > 0) add(OpenStretch());
  return moments;
}

}  // namespace vramtrace
