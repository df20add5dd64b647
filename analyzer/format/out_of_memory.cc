#include "format/out_of_memory.h"

#include <fmt/format.h>

#include <array>

#include "format/contents.h"
#include "format/groups.h"
#include "format/keepers.h"
#include "format/model_costs.h"
#include "format/names.h"
#include "format/reserved.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kCategoriesShown = 5;
constexpr size_t kAttemptsShown = 6;

std::string FormatDeviceUse(const OutOfMemory& at) {
  std::string text = FormatBytes(at.in_use_bytes) + " in use";
  if (at.cached_bytes > 0) {
    text += fmt::format(", {} free in the {}", FormatBytes(at.cached_bytes),
                        at.cache.largest_arena ? "arena" : "cache");
    if (at.largest_gap) text += fmt::format(" (largest gap {})", FormatBytes(*at.largest_gap));
  }
  if (at.unexplained_bytes.value_or(0) > 0) {
    text += fmt::format(", {} context", FormatBytes(at.unexplained_bytes.value_or(0)));
  }
  if (at.others_bytes.value_or(0) > 0) {
    text += fmt::format(", {} {}", FormatBytes(at.others_bytes.value_or(0)),
                        at.unexplained_bytes ? "other processes" : "context and other processes");
  }
  if (!at.capacity) return text;
  const std::string reserve =
      at.driver_reserve_bytes > 0
          ? fmt::format(" (the driver keeps {} more)", FormatBytes(at.driver_reserve_bytes))
          : "";
  return fmt::format("of {}{}: {}", FormatBytes(*at.capacity), reserve, text);
}

std::string FormatRequestPlace(const Block& request, const Replay& replay) {
  std::string place = FormatPlace(request.site, replay);
  if (request.api != Api::kPool || request.framework != kNoFramework) return place;
  return fmt::format("{}; {} was out of memory", place,
                     Printable(replay.sites().names()[request.name]));
}

std::string FormatRequest(const OutOfMemory& verdict) {
  const Replay& replay = verdict.replay();
  const Block& request = verdict.request;
  std::string shape = FormatShape(replay.catalog().FindShape(request.shape));
  if (shape.empty() && request.api == Api::kPool) {
    shape = Printable(TensorName(request, replay.catalog()));
    if (shape.empty() && request.labels.category != Category::kOther)
      shape = CategoryName(request.labels.category);
  }
  return fmt::format("  wanted {}{} at {}  {}\n", FormatBytes(request.bytes),
                     shape.empty() ? "" : " for " + shape, FormatRequestPlace(request, replay),
                     Printable(replay.sites()[request.site].source));
}

// "JAX's arena"
std::string FormatPool(const Framework& framework) {
  if (framework.pool.empty()) return "the pool";
  return fmt::format("{}'s {}", framework.name,
                     framework.arena_allocator.empty() ? "pool" : "arena");
}

std::vector<Failure> AttemptsOf(const Account& account) {
  std::vector<Failure> attempts = account.earlier_out_of_memory;
  if (account.last_out_of_memory) attempts.push_back(*account.last_out_of_memory);
  return attempts;
}

}  // namespace

std::string FormatCause(const OutOfMemory& verdict) {
  const Block& request = verdict.request;
  const Framework& framework =
      Frameworks()[request.role == Role::kDirect ? kNoFramework : request.framework];
  switch (verdict.cause) {
    case OutOfMemory::kHugeRequest:
      return "the request alone is larger than the device";
    case OutOfMemory::kFragmentation: {
      // The setting is of no use if it is on already, or if the driver's pools serve the tensors.
      const bool helps = (verdict.largest_gap || verdict.cache.largest_arena) &&
                         !IsDriver(request.api) && !framework.fragmentation_setting.empty();
      return "fragmentation: there are enough free bytes, but not in one piece" +
             (helps ? fmt::format("; try {}", framework.fragmentation_setting) : "");
    }
    case OutOfMemory::kOtherPool:
      return "there is enough free memory, but the allocator keeps it for another pool or stream";
    case OutOfMemory::kOtherProcesses:
      return verdict.unexplained_bytes
                 ? "other processes hold much of the device"
                 : "other processes, or memory that no call explains, hold much of the device";
    case OutOfMemory::kLimit:
      if (request.api == Api::kPool && (framework.limit_setting.empty() || !verdict.is_over_limit))
        return "the pool is full, though the device has room";
      if (request.api == Api::kPool) {
        return fmt::format("{} is at its limit{}: raise {}", FormatPool(framework),
                           verdict.capacity ? ", though the device has room" : "",
                           framework.limit_setting);
      }
      return fmt::format(
          "the device had room when last sampled: there is a limit, {}or another process has just "
          "taken it",
          framework.limit_setting.empty() ? ""
                                          : fmt::format("such as {}, ", framework.limit_setting));
    case OutOfMemory::kLiveBlocks:
      break;
  }
  if (verdict.is_over_limit && verdict.capacity) return "live blocks fill " + FormatPool(framework);
  return verdict.capacity ? "live blocks fill the device"
                          : "live blocks, as far as the trace tells: the device was not sampled";
}

std::vector<std::string> FormatFindings(const OutOfMemory& verdict) {
  const Replay& replay = verdict.replay();
  const Cache& cache = verdict.cache;
  std::vector<std::string> findings;
  if (verdict.attempt_bytes) {
    findings.push_back(fmt::format("{} was in use before this attempt began, and it added {}",
                                   FormatBytes(verdict.in_use_bytes - *verdict.attempt_bytes),
                                   FormatBytes(*verdict.attempt_bytes)));
  }
  const bool is_in_cache =
      verdict.cause == OutOfMemory::kFragmentation || verdict.cause == OutOfMemory::kOtherPool;
  const bool could_be_cache =
      verdict.cause == OutOfMemory::kLiveBlocks && verdict.cached_bytes >= verdict.request.bytes;
  if (verdict.is_growing) {
    findings.emplace_back(
        "the cache's gaps would have served this request, but memory grows with each step");
  } else if (verdict.step_bytes && (is_in_cache || verdict.cause == OutOfMemory::kLiveBlocks)) {
    findings.push_back(fmt::format("going by an earlier step, this one needs about {} in use",
                                   FormatBytes(*verdict.step_bytes)));
  } else if (is_in_cache || could_be_cache) {
    findings.emplace_back(is_in_cache ? "this request would have fitted; no earlier step shows "
                                        "whether the rest of the work would"
                                      : "the cache's gaps would have served this request, but left "
                                        "little for the rest of the work");
  }

  if (verdict.cause == OutOfMemory::kFragmentation && !cache.split_segments.empty()) {
    const PinnedSegment& worst = cache.split_segments.front();
    findings.push_back(FormatPin(worst, replay) + "  " +
                       Printable(replay.sites()[worst.pin.site].source));
  }
  const Cache::Reason reason = cache.main_reason();
  if (verdict.cause == OutOfMemory::kOtherPool &&
      (reason == Cache::kGraphPools || reason == Cache::kOtherStreams)) {
    const auto [bytes, part] = CacheParts(cache, replay).front();
    findings.insert(findings.end(), {fmt::format("{} is {}", FormatBytes(bytes), part),
                                     FormatCacheAdvice(cache, reason)});
  }
  const std::span keepers = std::span(verdict.suspicious_keepers)
                                .first(std::min<size_t>(verdict.suspicious_keepers.size(), 2));
  for (std::string& line : FormatKeepers(keepers, replay, true))
    findings.push_back(std::move(line));
  if (keepers.empty() &&
      verdict.earlier_attempt_bytes >= std::max(verdict.request.bytes, verdict.in_use_bytes / 10)) {
    findings.push_back(
        fmt::format("the attempt that failed before still holds {}{}",
                    FormatBytes(verdict.earlier_attempt_bytes),
                    verdict.request.python_stack != 0
                        ? ": if this one runs in its `except`, retry after that block"
                        : ""));
  }
  for (const auto& [category, remedy] : Frameworks()[verdict.request.framework].remedies) {
    if (category == verdict.request.labels.category)
      findings.push_back(fmt::format("to ask for less, {}", remedy));
  }
  if (verdict.bulk_update_bytes > 0) {
    findings.push_back(fmt::format(
        "{} of this is a temporary copy of all parameters, not state: give the optimizer {}",
        FormatBytes(verdict.bulk_update_bytes),
        Frameworks()[verdict.request.framework].bulk_update_setting));
  }
  return findings;
}

std::string FormatRecovery(const OutOfMemory& verdict, Style style) {
  const Account& account = *verdict.snapshot.account;
  const Replay& replay = verdict.replay();
  std::vector<Failure> attempts = AttemptsOf(account);
  if (attempts.size() > kAttemptsShown)
    attempts.erase(attempts.begin() + kAttemptsShown - 1, attempts.end() - 1);
  Rows rows = {{"after", "in use", "wanted", "for", "line"}};
  for (const Failure& attempt : attempts) {
    const Block& request = attempt.request;
    rows.push_back(
        {FormatDuration(request.allocated_us), FormatBytes(attempt.in_use_bytes),
         FormatBytes(request.bytes), FormatShape(replay.catalog().FindShape(request.shape)),
         FormatRequestPlace(request, replay), Printable(replay.sites()[request.site].source)});
  }
  if (verdict.count > attempts.size()) rows.insert(rows.end() - 1, {"...", "", "", "", "", ""});
  DropEmptyColumns(rows);
  const std::string title =
      fmt::format("recovered: {} failed for lack of memory on {}, and the program went on",
                  FormatCount(verdict.count, "attempt"), verdict.snapshot.device.Name());
  return fmt::format("{}\n{}  cause{}: {}\n", style.Note(title), FormatTable(rows, 3),
                     verdict.count > 1 ? " of the last" : "", FormatCause(verdict));
}

std::string FormatOutOfMemory(const OutOfMemory& verdict, size_t line_limit, Style style) {
  const Snapshot& snapshot = verdict.snapshot;
  const std::string_view when = FormatWhen(verdict.contents.when);
  const std::string title =
      fmt::format("OUT OF MEMORY on {}, {} in{}{}{}{}", snapshot.device.Name(),
                  FormatDuration(snapshot.time_us), when.empty() ? "" : ", ", when,
                  verdict.count > 1 ? "; the last of " + FormatCount(verdict.count) : "",
                  verdict.has_recovered ? "; the program recovered" : "");
  const std::string request = FormatRequest(verdict);
  std::string holders = verdict.contents.is_known()
                            ? FormatCategories(verdict.contents, verdict.replay(), kCategoriesShown)
                            : "";
  if (holders.empty() || line_limit > 0)
    holders +=
        FormatGroups(snapshot, verdict.holders, GroupBy::kLine, std::max<size_t>(line_limit, 2));
  std::string text = fmt::format("{}\n  cause: {}\n  {}\n{}",
                                 verdict.has_recovered ? style.Note(title) : style.Alarm(title),
                                 FormatCause(verdict), FormatDeviceUse(verdict),
                                 verdict.blames_request ? request + holders : holders + request);
  for (const std::string& finding : FormatFindings(verdict)) text += "  " + finding + '\n';
  return text + FormatSavings(verdict.savings, *snapshot.process, snapshot.device) +
         FormatModelCosts(*snapshot.process, snapshot.device, !verdict.has_recovered);
}

json::Json OutOfMemoryJson(const OutOfMemory& verdict) {
  using json::Json;
  using json::OrNull;
  constexpr std::array kCauses = {"live_blocks",     "huge_request", "fragmentation",
                                  "other_processes", "limit",        "other_pool"};
  const Snapshot& snapshot = verdict.snapshot;
  const Replay& replay = verdict.replay();
  Json holders = Json::array();
  for (const BlockGroup& group : verdict.holders) {
    holders.push_back(json::With(json::Place(replay.sites()[group.largest.site]),
                                 {{"blocks", group.blocks}, {"bytes", group.bytes}}));
  }
  Json attempts = Json::array();
  for (const Failure& attempt : AttemptsOf(*snapshot.account)) {
    const Block& request = attempt.request;
    Json& entry = attempts.emplace_back(Json{{"time_us", request.allocated_us},
                                             {"bytes", request.bytes},
                                             {"in_use_bytes", attempt.in_use_bytes}});
    entry.update(json::Tensor(replay.catalog().FindShape(request.shape)));
    entry.update(json::Place(replay.sites()[request.site]));
  }
  constexpr std::array kPhases = {"",           "loading",  "forward",  "evaluation",
                                  "generating", "backward", "optimizer"};
  Json categories = Json::array();
  for (const Contents::Part& part : verdict.contents.parts)
    categories.push_back({{"category", CategoryKey(part.category)}, {"bytes", part.bytes}});
  Json row = json::Whose(*snapshot.process, snapshot.device);
  row.update({{"cause", kCauses.at(verdict.cause)},
              {"recovered", verdict.has_recovered},
              {"count", verdict.count},
              {"time_us", snapshot.time_us},
              {"bytes", verdict.request.bytes}});
  row.update(json::Tensor(replay.catalog().FindShape(verdict.request.shape)));
  row.update(json::Place(replay.sites()[verdict.request.site]));
  row.update(
      {{"in_use_bytes", verdict.in_use_bytes},
       {"cached_bytes", verdict.cached_bytes},
       {"largest_gap_bytes", OrNull(verdict.largest_gap)},
       {"unexplained_bytes", OrNull(verdict.unexplained_bytes)},
       {"others_bytes", OrNull(verdict.others_bytes)},
       {"capacity_bytes", OrNull(verdict.capacity)},
       {"driver_reserve_bytes", OrNull(verdict.capacity.has_value(), verdict.driver_reserve_bytes)},
       {"before_attempt_bytes", OrNull(verdict.attempt_bytes.has_value(),
                                       verdict.in_use_bytes - verdict.attempt_bytes.value_or(0))},
       {"attempt_bytes", OrNull(verdict.attempt_bytes)},
       {"earlier_attempt_bytes", verdict.earlier_attempt_bytes},
       {"step_bytes", OrNull(verdict.step_bytes)},
       {"cache", CacheJson(verdict.cache, replay)},
       {"phase", OrNull(std::string(kPhases.at(verdict.contents.when)))},
       {"categories", std::move(categories)},
       {"keepers", KeeperRows(verdict.keepers, replay)},
       {"attempts", std::move(attempts)},
       {"holders", std::move(holders)}});
  return row;
}

}  // namespace vramtrace
