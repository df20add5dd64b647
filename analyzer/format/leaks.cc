#include "format/leaks.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/keepers.h"
#include "format/names.h"
#include "format/reserved.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

std::string FormatSteps(const Leak& leak) {
  return FormatCount(leak.steps, leak.is_per_epoch ? "outer turn" : "step");
}

// To two significant digits.
uint64_t Roughly(uint64_t count) { return count < 100 ? count : 10 * Roughly(count / 10); }

std::string FormatHostGrowth(const Leaks& leaks, Style style) {
  const std::optional<uint64_t> rate = leaks.host_bytes_per_step();
  if (!rate) return {};
  return style.Alarm(fmt::format("GROWING on the host: about +{} of resident memory in each of {}",
                                 FormatBytes(*rate),
                                 FormatCount(leaks.steps.value_or(0), "step"))) +
         '\n';
}

std::string FormatAdviceWithoutKeeper(const Leak& leak, const ProcessAnalysis& process) {
  if (leak.kind == LeakKind::kGarbage)
    return "A reference cycle keeps these tensors: break it, or call gc.collect() in each step.";
  if (leak.kind != LeakKind::kReserved) {
    if (!process.replay->sites().saw_python()) return {};
    return process.replay->ledger().walks() > 0 && leak.largest.role == Role::kTensor
               ? "What keeps them was not found: it was gone when vramtrace looked, or the time "
                 "for that ran out."
               : "These lines make the blocks; look for what keeps them, such as a list.";
  }
  const std::optional<Reserved> reserved = SplitReserved(process, leak.device);
  std::string advice = reserved ? FormatReservedAdvice(*reserved) : "";
  const std::string_view setting = Frameworks()[leak.largest.framework].fragmentation_setting;
  if (advice.empty() && !setting.empty() && !IsMappedSegment(leak.largest))
    advice = fmt::format("its segments are too small for later requests: set {}", setting);
  return fmt::format("The allocator's cache grows{}{}.", advice.empty() ? "" : "; ", advice);
}

}  // namespace

std::string FormatRate(const Leak& leak) {
  return fmt::format("+{} {}", FormatBytes(leak.bytes_per_step),
                     leak.is_per_epoch ? "an outer turn" : "a step");
}

std::string FormatLeakTitle(const Leak& leak) {
  if (leak.kind == LeakKind::kGarbage)
    return "GARBAGE piles up until Python's cycle collector frees it";
  std::string title =
      fmt::format("GROWING{} over {}{}", leak.kind == LeakKind::kReserved ? " reserved memory" : "",
                  FormatSteps(leak), leak.is_per_epoch ? ", such as epochs" : "");
  if (leak.steps_until_full > 0) {
    title += fmt::format("; at this rate {} is full after about {} more", leak.device.Name(),
                         FormatCount(Roughly(leak.steps_until_full.value_or(0))));
  }
  return title;
}

std::vector<std::string> FormatLeakAdvice(std::span<const Leak> leaks,
                                          const ProcessAnalysis& process, size_t limit) {
  // Several lines often make what one list keeps.
  std::vector<Keeper> keepers;
  for (const Leak& leak : leaks) {
    for (const Keeper& keeper : leak.keepers) {
      const auto same =
          std::find_if(keepers.begin(), keepers.end(),
                       [&keeper](const Keeper& other) { return other.path == keeper.path; });
      if (same != keepers.end()) {
        same->kept.Add(keeper.kept);
      } else if (keeper.kept.bytes >= leak.keepers.front().kept.bytes / 10) {
        keepers.push_back(keeper);
      }
    }
  }
  std::vector<std::string> lines =
      FormatKeepers(std::span(keepers).first(std::min(keepers.size(), std::max<size_t>(limit, 1))),
                    *process.replay, keepers.size() > 1);
  const std::string general =
      leaks.front().keepers.empty() ? FormatAdviceWithoutKeeper(leaks.front(), process) : "";
  if (!general.empty()) lines.insert(lines.begin(), general);
  return lines;
}

std::string FormatTellingFrame(const TellingFrame& frame, const ProcessInfo& process) {
  if (frame.is_caller) return "called from " + FormatPlace(frame.site, process);
  const Symbol& symbol = frame.site.symbol;
  return Printable(fmt::format("in {} ({}:{})", symbol.function,
                               Path(symbol.file).filename().native(), symbol.line));
}

std::string FormatLeakTable(const std::vector<Leak>& leaks, const Replay& replay, size_t limit) {
  if (leaks.empty()) return {};
  const Leak& worst = leaks.front();
  const std::span shown = std::span(leaks).first(std::min(leaks.size(), limit));
  const bool have_one_loop = std::all_of(shown.begin(), shown.end(), [&worst](const Leak& leak) {
    return leak.steps == worst.steps && leak.is_per_epoch == worst.is_per_epoch;
  });
  const char* rate = !have_one_loop ? "rate" : worst.is_per_epoch ? "per turn" : "per step";
  Rows rows = {{rate, "over", worst.kind == LeakKind::kGarbage ? "up to" : "held",
                worst.kind == LeakKind::kReserved  ? "segments"
                : worst.kind == LeakKind::kGarbage ? "blocks"
                                                   : "live blocks",
                "device", "largest", "line"}};
  for (const Leak& leak : shown) {
    const Site& site = replay.sites()[leak.site];
    rows.push_back({leak.grows() ? '+' + FormatBytes(leak.bytes_per_step) : "",
                    have_one_loop ? "" : FormatSteps(leak), FormatBytes(leak.bytes),
                    FormatCount(leak.blocks), leak.device.Name(),
                    FormatShape(replay.catalog().FindShape(leak.largest.shape)),
                    FormatPlace(site, replay.process()), Printable(site.source)});
    if (leak.frame)
      rows.push_back(
          {"", "", "", "", "", "", "",
           FormatTellingFrame(*leak.frame, replay.process()) +
               (leak.frame->is_caller ? "  " + Printable(leak.frame->site.source) : "")});
  }
  DropEmptyColumns(rows);
  return FormatTable(rows, 2 + (worst.grows() ? 1 : 0) + (have_one_loop ? 0 : 1)) +
         FormatLeftOut(leaks.size() - shown.size(), "line");
}

std::string FormatAlarms(const Leaks& leaks, size_t limit, Style style) {
  std::string text;
  std::vector<Leak> rest;
  std::copy_if(leaks.lines.begin(), leaks.lines.end(), std::back_inserter(rest),
               [](const Leak& leak) { return leak.is_alarm(); });
  while (!rest.empty()) {
    const LeakKind kind = rest.front().kind;
    const auto others = std::stable_partition(
        rest.begin(), rest.end(), [kind](const Leak& leak) { return leak.kind == kind; });
    text += style.Alarm(FormatLeakTitle(rest.front())) + '\n' +
            FormatLeakTable({rest.begin(), others}, *leaks.process->replay, limit);
    for (const std::string& line :
         FormatLeakAdvice({rest.begin(), others}, *leaks.process, limit - limit / 2))
      text += "  " + line + '\n';
    rest.erase(rest.begin(), others);
  }
  return text + FormatHostGrowth(leaks, style);
}

std::string FormatNoAlarm(const Leaks& leaks) {
  if (!leaks.undecided.empty())
    return "cannot tell: memory was gained, but too seldom or ever more slowly; a longer run would "
           "show";
  if (leaks.steps <= kFewestTurns) {
    return fmt::format("cannot tell whether memory grows: no loop of {} steps or more was found",
                       kFewestTurns + 1);
  }
  const std::string steps = FormatCount(leaks.steps.value_or(0), "step");
  const bool has_minor = !leaks.lines.empty() && leaks.lines.front().grows();
  return fmt::format(
      "{} over {}{}", has_minor ? "only minor growth" : "nothing grows", steps,
      leaks.host ? "; cannot tell whether the host's memory does, or is still warming up" : "");
}

json::Json LeakRows(const std::vector<Leaks>& all) {
  using json::Json;
  using json::OrNull;
  constexpr std::array kKinds = {"growing", "garbage", "reserved", "unfreed"};
  std::vector<std::pair<const ProcessAnalysis*, const Leak*>> leaks;
  for (const Leaks& found : all) {
    for (const Leak& leak : found.lines) leaks.emplace_back(found.process, &leak);
  }
  std::stable_sort(leaks.begin(), leaks.end(), [](const auto& a, const auto& b) {
    return a.second->severity() > b.second->severity();
  });

  Json rows = Json::array();
  for (const auto& [process, leak] : leaks) {
    Json& row = rows.emplace_back(json::Whose(*process, leak->device));
    row["rank"] = json::Rank(process->info());
    row.update(json::Place(process->replay->sites()[leak->site]));
    row.update({{"kind", kKinds.at(static_cast<size_t>(leak->kind))},
                {"minor", leak->is_minor},
                {"blocks", leak->blocks},
                {"bytes", leak->bytes},
                {"bytes_per_step", OrNull(leak->grows(), leak->bytes_per_step)},
                {"steps", OrNull(leak->grows(), leak->steps)},
                {"steps_until_full", OrNull(leak->steps_until_full)}});
    row.update(json::Tensor(process->replay->catalog().FindShape(leak->largest.shape)));
    row["keepers"] = KeeperRows(leak->keepers, *process->replay);
    row["frame"] = leak->frame ? json::Place(leak->frame->site) : Json();
  }
  return rows;
}

json::Json LoopRow(const Leaks& leaks) {
  constexpr std::array kVerdicts = {"nothing_grows", "cannot_tell", "growing"};
  return {{"pid", json::Pid(*leaks.process)},
          {"steps", json::OrNull(leaks.steps)},
          {"verdict", kVerdicts.at(leaks.verdict())},
          {"host_bytes_per_step", json::OrNull(leaks.host_bytes_per_step())}};
}

}  // namespace vramtrace
