#include "analysis/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/caching_allocator.h"
#include "analysis/groups.h"
#include "analysis/reserved.h"
#include "analysis/second_pass.h"
#include "analysis/whole_stack.h"
#include "base/error.h"

namespace vramtrace {
namespace {

constexpr size_t kMostEvents = 1 << 21;
constexpr uint64_t kLargestN = uint64_t{1} << 32;
// The device's addresses, and so its gaps, will not be quite those of the model.
constexpr double kUsableShare = 0.98;
// Kernels take scratch space for large inputs that no small run shows, so N keeps this part spare.
constexpr uint64_t kSpareShare = 20;

// What is the same allocation in every run: its stack, its dtype, and which of that stack's it is
// since the last pass began.
using PointKey = std::tuple<std::string, int32_t, uint64_t>;

struct Point {
  double SizeAt(double n) const;

  std::map<uint64_t, uint64_t> sizes;  // The largest in each run, by N.
};

// Through the last three runs, or two. A size that one run alone has is taken to grow in step with
// N.
double Point::SizeAt(double n) const {
  std::vector<std::pair<double, double>> known(sizes.begin(), sizes.end());
  const auto [last_n, last] = known.back();
  if (known.size() == 1) return last * std::max(1.0, n / last_n);
  const auto slope = [&known](size_t i) {
    return (known[i].second - known[i - 1].second) / (known[i].first - known[i - 1].first);
  };
  const size_t end = known.size() - 1;
  const double bend =
      known.size() < 3 ? 0 : (slope(end) - slope(end - 1)) / (last_n - known[end - 2].first);
  const double size =
      last + (n - last_n) * (slope(end) + std::max(bend, 0.0) * (n - known[end - 1].first));
  return std::max(size, n >= last_n ? last : 0.0);
}

struct Step {
  const Point* point;  // Null for a free.
  uint64_t block;      // Counts the allocations, from 0.
  double share = 1;    // Of the point's size, where the data's lengths vary.
  bool is_cached = false;
};

struct Program {
  std::map<PointKey, Point> points;
  std::vector<Step> steps;  // Of the last run that was added.
  uint64_t blocks = 0;
  bool has_plain_segments = true;
};

// Only the stack from the user's line inwards, since a script may be edited between runs.
std::string PlaceOf(const Block& block, const Replay& replay) {
  std::string place;
  const Site& site = replay.sites()[block.site];
  for (const StackEntry& entry : StackOf(block, replay.catalog())) {
    place +=
        fmt::format("{}:{}:{} ", Path(entry.symbol.file).filename().native(), entry.symbol.function,
                    entry.has_line() ? entry.symbol.line : entry.offset);
    if (IsSamePlace(site, entry)) break;
  }
  return place;
}

void AddRun(const FitRun& run, const ProcessDevice& device, Program& program) {
  const Replay& replay = device.replay();
  program.steps.clear();
  program.blocks = 0;
  absl::flat_hash_map<uint64_t, uint64_t> live;  // By serial.
  absl::flat_hash_map<GroupIds, std::string> places;
  std::map<std::pair<std::string, int32_t>, uint64_t> counts;
  std::vector<uint64_t> sizes;
  Phase phase = Phase::kNone;
  ReplayAgain(*run.analysis, *device.process, [&](const Change& change) {
    const Block& block = change.block;
    if (block.device != device.device || !change.is_call() || change.kind == Change::kFailed ||
        program.steps.size() == kMostEvents)
      return;
    if (IsMappedSegment(block) && block.framework == kPyTorch) program.has_plain_segments = false;
    if (!IsInUse(block.role)) return;
    if (change.kind == Change::kRemoved) {
      if (const auto entry = live.extract(block.serial))
        program.steps.push_back({nullptr, entry.mapped()});
      return;
    }
    if (IsPass(block.labels.phase) &&
        std::exchange(phase, block.labels.phase) != block.labels.phase)
      counts.clear();
    const auto [place, is_new] = places.try_emplace(KeyOf(GroupBy::kStack).ids(block));
    if (is_new) place->second = PlaceOf(block, replay);
    const Shape* shape = replay.catalog().FindShape(block.shape);
    const int32_t kind = block.role == Role::kWorkspace ? INT32_MIN
                         : shape != nullptr             ? shape->dtype
                                                        : -1;
    Point& point = program.points[{place->second, kind, counts[{place->second, kind}]++}];
    point.sizes[run.n] = std::max(point.sizes[run.n], block.requested_bytes);
    live[block.serial] = program.blocks;
    sizes.push_back(block.requested_bytes);
    program.steps.push_back(
        {&point, program.blocks++, 1, block.framework == kPyTorch && !IsDriver(block.api)});
  });
  for (Step& step : program.steps) {
    if (step.point != nullptr)
      step.share = static_cast<double>(sizes[step.block]) /
                   std::max(1.0, static_cast<double>(step.point->sizes.at(run.n)));
  }
}

// Runs of one program may differ in length, so each need only have the other's stacks.
void RequireOneProgram(const Program& program, const std::vector<FitRun>& runs) {
  std::map<std::string, std::map<uint64_t, uint64_t>> places;
  for (const auto& [key, point] : program.points) {
    for (const auto& [n, bytes] : point.sizes) places[std::get<0>(key)][n] += bytes;
  }
  for (const FitRun& run : runs) {
    uint64_t all = 0;
    uint64_t shared = 0;
    for (const auto& [place, bytes] : places) {
      if (!bytes.contains(run.n)) continue;
      all += bytes.at(run.n);
      shared += bytes.size() == runs.size() ? bytes.at(run.n) : 0;
    }
    if (shared < all - all / 10)
      throw Error(
          "these are runs of different programs: much of what {} allocates is not in the others",
          run.analysis->name.native());
  }
}

void RequireOneModel(const std::vector<FitRun>& runs, const std::vector<ProcessDevice>& devices) {
  const auto types_of = [](const ProcessDevice& device) {
    std::set<std::string> types;
    const Catalog& catalog = device.replay().catalog();
    for (uint32_t id = 1; catalog.FindMember(id) != nullptr; ++id)
      types.insert(catalog.FindMember(id)->type);
    return types;
  };
  for (size_t i = 1; i < runs.size(); ++i) {
    if (types_of(devices[i]) != types_of(devices.front()))
      throw Error("these are runs of different programs: the models of {} and {} differ",
                  runs.front().analysis->name.native(), runs[i].analysis->name.native());
  }
}

struct Outlook {
  bool fits = true;
  uint64_t peak_bytes = 0;
  uint64_t reserved_bytes = 0;
};

Outlook Foresee(const Program& program, uint64_t n, uint64_t room) {
  absl::flat_hash_map<const Point*, double> sizes;
  for (const auto& [key, point] : program.points)
    sizes[&point] = std::min(point.SizeAt(static_cast<double>(n)), 1e15);

  // What is not in the cache is taken to be there all the time.
  std::vector<uint64_t> bytes(program.blocks);
  std::vector<bool> is_cached(program.blocks);
  uint64_t in_use = 0;
  uint64_t direct = 0;
  uint64_t most_direct = 0;
  Outlook outlook;
  for (const Step& step : program.steps) {
    if (step.point != nullptr) {
      bytes[step.block] = static_cast<uint64_t>(std::llround(sizes[step.point] * step.share));
      is_cached[step.block] = step.is_cached && program.has_plain_segments;
    }
    const uint64_t change = step.point != nullptr ? bytes[step.block] : -bytes[step.block];
    outlook.peak_bytes = std::max(outlook.peak_bytes, in_use += change);
    if (!is_cached[step.block]) most_direct = std::max(most_direct, direct += change);
  }
  // Segments that can grow still waste the ends of their pages.
  if (!program.has_plain_segments) most_direct += most_direct / 16 + (40 << 20);
  outlook.fits = most_direct <= room;

  CachingAllocator allocator(room - std::min(room, most_direct));
  std::vector<uint64_t> addresses(program.blocks);
  for (auto step = program.steps.begin(); outlook.fits && step != program.steps.end(); ++step) {
    if (!is_cached[step->block]) continue;
    if (step->point == nullptr) {
      allocator.Free(addresses[step->block]);
      continue;
    }
    const std::optional<uint64_t> address = allocator.Allocate(bytes[step->block]);
    outlook.fits = address.has_value();
    addresses[step->block] = address.value_or(0);
  }
  outlook.reserved_bytes = allocator.most_reserved() + most_direct;
  return outlook;
}

// An N may fit by luck where a smaller one does not, so the answer must also fit the whole room.
std::optional<uint64_t> FindLargest(const Program& program, uint64_t room) {
  const auto usable = static_cast<uint64_t>(kUsableShare * static_cast<double>(room));
  uint64_t fits = 0;
  uint64_t fails = 1;
  for (; Foresee(program, fails, usable).fits; fails *= 2) {
    if (fails >= kLargestN) return std::nullopt;
    fits = fails;
  }
  while (fails - fits > 1) {
    const uint64_t middle = fits + (fails - fits) / 2;
    (Foresee(program, middle, usable).fits ? fits : fails) = middle;
  }
  fits -= fits / kSpareShare;
  while (fits > 0 && !(Foresee(program, fits, room).fits && Foresee(program, fits, usable).fits))
    fits -= 1 + fits / 200;
  return fits;
}

}  // namespace

Fit FindFit(std::vector<FitRun> runs, std::optional<uint64_t> capacity) {
  std::sort(runs.begin(), runs.end(), [](const FitRun& a, const FitRun& b) { return a.n < b.n; });
  Program program;
  std::vector<ProcessDevice> devices;
  Fit fit;
  for (const FitRun& run : runs) {
    const std::optional<ProcessDevice> device = Heaviest(*run.analysis);
    const std::string name = run.analysis->name.native();
    if (!device) throw Error("{} has no allocations", name);
    if (run.analysis->failure || !device->process->outcome.complete())
      throw Error("{} failed or is incomplete, so its peak may have been higher", name);
    if (device->process->first_kept)
      throw Error("{} has lost its first steps to --max-size; fit needs only a few steps", name);
    devices.push_back(*device);
    AddRun(run, *device, program);
    const Footprint& footprint = device->account->footprint;
    if (!capacity) capacity = footprint.capacity();
    if (const std::optional<Block> arena = FindPreallocation(*device->account))
      fit.arena_share = static_cast<double>(arena->bytes) /
                        static_cast<double>(footprint.capacity().value_or(arena->bytes));
    if (const auto& remainder = footprint.remainder())
      fit.context_bytes = std::max(fit.context_bytes.value_or(0), remainder->bytes);
  }
  RequireOneProgram(program, runs);
  RequireOneModel(runs, devices);
  if (!capacity) throw Error("the runs do not say how large the device is; give --capacity");

  fit.device = devices.back().device;
  fit.capacity_bytes = *capacity;
  const uint64_t room = std::min(
      *capacity - std::min(*capacity, fit.context_bytes.value_or(0)),
      fit.arena_share ? static_cast<uint64_t>(*fit.arena_share * static_cast<double>(*capacity))
                      : UINT64_MAX);
  fit.largest = FindLargest(program, room);

  const uint64_t n = std::max<uint64_t>(fit.largest.value_or(runs.back().n), 1);
  const auto peak_at = [&program](uint64_t at) { return Foresee(program, at, 0).peak_bytes; };
  const auto rise_at = [&peak_at](uint64_t at) {
    return peak_at(at + 1) - std::min(peak_at(at + 1), peak_at(at));
  };
  fit.peak_bytes = peak_at(n);
  fit.reserved_bytes = Foresee(program, n, room).reserved_bytes;
  fit.bytes_per_unit = rise_at(n);
  fit.fixed_bytes = static_cast<int64_t>(fit.peak_bytes - n * fit.bytes_per_unit);
  fit.is_curved = rise_at(2 * n) > fit.bytes_per_unit + fit.bytes_per_unit / 10;
  return fit;
}

}  // namespace vramtrace
