#include "format/notes.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "format/names.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr const char* kNothingSeen =
    "no allocation was seen. The program may have made none, or found no GPU; or the shim never "
    "loaded, as in a program that is static or setuid, or is protected by macOS";

// Smaller blocks of JAX's and TensorFlow's are single buffers, or the first steps of a growing
// arena.
constexpr uint64_t kSmallestArena = uint64_t{256} << 20;

// More processes than this with the same trouble get one note.
constexpr size_t kMostAlike = 3;

// What a note says of one process, and of many. `{}` is the count, if there is one.
struct Trouble {
  const char* of_one;
  const char* of_many;
  const char* counted;
  uint64_t (*count)(const ProcessAnalysis&);
};

template <Outcome::State kState>
uint64_t Is(const ProcessAnalysis& process) {
  return process.outcome.state == kState ? 1 : 0;
}

const Anomalies& AnomaliesOf(const ProcessAnalysis& process) {
  return process.replay->ledger().anomalies();
}

constexpr std::array<Trouble, 11> kTroubles = {{
    {" was killed before it could exit; the figures run up to that moment",
     " were killed before they could exit; the figures run up to those moments", "",
     Is<Outcome::kKilled>},
    {" is still running; these are the figures so far",
     " are still running; these are the figures so far", "",
     [](const ProcessAnalysis& process) {
       return process.is_asking ? 0 : Is<Outcome::kRunning>(process);
     }},
    {" is still running or was killed, and its last events wait on its own host; vramtrace "
     "collect, "
     "run there, fetches them",
     " are still running or were killed, and their last events wait on their own hosts; vramtrace "
     "collect, run there, fetches them",
     "", Is<Outcome::kElsewhere>},
    {" has a trace that is cut short; the figures stop at the cut",
     " have traces that are cut short; the figures stop at the cuts", "", Is<Outcome::kCut>},
    {" has a damaged trace; the figures stop at the damage",
     " have damaged traces; the figures stop at the damage", "", Is<Outcome::kDamaged>},
    {" lost {} for lack of room, so its figures are not exact",
     " lost {} for lack of room, so their figures are not exact", "event",
     [](const ProcessAnalysis& process) { return process.outcome.lost_events; }},
    {": {} failed", ": {} failed", "free",
     [](const ProcessAnalysis& process) { return AnomaliesOf(process).failed_frees; }},
    // A forked child frees what its parent allocated, and a late start does not find every block.
    {" freed {} that it was not seen to allocate", " freed {} that they were not seen to allocate",
     "block",
     [](const ProcessAnalysis& process) {
       const bool inherits = process.is_helper || process.info().forked_from != 0 ||
                             process.replay->ledger().began_late();
       return inherits ? 0 : AnomaliesOf(process).unknown_frees;
     }},
    {": {} went without a free being seen", ": {} went without a free being seen", "block",
     [](const ProcessAnalysis& process) { return AnomaliesOf(process).unseen_frees; }},
    {": {} of graphs went beyond the limit on plans, so its figures are not exact",
     ": {} of graphs went beyond the limit on plans, so their figures are not exact", "duplicate",
     [](const ProcessAnalysis& process) { return AnomaliesOf(process).plans_dropped; }},
    {": {} had ever new names, beyond the limit, and went unlisted",
     ": {} had ever new names, beyond the limit, and went unlisted", "region",
     [](const ProcessAnalysis& process) { return process.replay->regions_left_out(); }},
}};

void AddTroubleNotes(const Trouble& trouble, const Analysis& analysis,
                     std::vector<std::string>& notes) {
  const auto add = [&](const std::string& who, const char* what, uint64_t count) {
    notes.push_back(who + fmt::format(fmt::runtime(what), FormatCount(count, trouble.counted)));
  };
  std::vector<const ProcessAnalysis*> troubled;
  uint64_t total = 0;
  for (const ProcessAnalysis& process : analysis.processes) {
    if (trouble.count(process) > 0) troubled.push_back(&process);
    total += trouble.count(process);
  }
  if (troubled.size() > kMostAlike) return add(ProcessesLabel(troubled), trouble.of_many, total);
  for (const ProcessAnalysis* process : troubled) {
    add(ProcessLabel(*process), trouble.of_one, trouble.count(*process));
  }
}

const char* WhyNoLines(Missing cause) {
  switch (cause) {
    case Missing::kUnreadable:
      return "was deleted, or could not be read";
    case Missing::kOtherBuild:
      return "was replaced by another build";
    default:
      return "has no build id, and changed after the program began";
  }
}

std::string Explain(const MissingSymbols& missing) {
  if (missing.is_source) {
    return fmt::format("{} {}, so the text of some lines is left out", missing.path,
                       missing.cause == Missing::kNewerThanBuild
                           ? "is newer than the code built from it"
                           : "changed after the program began");
  }
  if (missing.cause == Missing::kNoDebugInfo) {
    return fmt::format("{} has no line information; build it with -g to get file:line",
                       missing.path);
  }
  return fmt::format("{} {}, so its calls are shown at their callers' lines or by address",
                     missing.path, WhyNoLines(missing.cause));
}

void AddThinningNotes(const Analysis& analysis, std::vector<std::string>& notes) {
  uint64_t kept_from_us = 0;
  bool is_in_part = false;
  for (const ProcessAnalysis& process : analysis.processes) {
    if (!process.first_kept) continue;
    kept_from_us = std::max(kept_from_us, process.first_kept->time_us);
    is_in_part = is_in_part || process.is_answered_in_part;
    if (process.replay->sites().user_code() != analysis.selection.user_code) {
      notes.emplace_back(
          "lines are chosen by the --mine and --not-mine that this run was recorded with, since "
          "its older events are gone");
    }
    if (const auto& search = process.replay->search(); search && search->may_have_missed()) {
      notes.push_back(fmt::format("'{}' is counted only among the events that were kept",
                                  search->wanted().name));
    }
  }
  if (analysis.dropped_events == 0) return;
  notes.push_back(fmt::format("the events of the first {} were dropped to stay within --max-size{}",
                              FormatDuration(kept_from_us),
                              is_in_part ? ", so what is counted or listed here begins after them"
                                         : "; the figures are still of the whole run"));
}

void AddCoverageNotes(const ProcessAnalysis& process, std::vector<std::string>& notes) {
  if (!process.failure.empty()) notes.push_back(process.failure);
  if (const auto& search = process.replay->search(); search && search->times_seen() > 1) {
    notes.push_back(
        fmt::format("this is number {1} of the {2} times that '{0}' came; --at '{0}#N' picks one",
                    search->wanted().name, search->wanted().occurrence, search->times_seen()));
  }
  if (process.replay->ledger().is_adopting()) {
    notes.emplace_back("the start did not finish, so blocks from before it are missing");
  } else if (process.replay->ledger().began_late()) {
    notes.emplace_back(
        "tracing began late: earlier peaks are unknown, and libraries other than PyTorch may hold "
        "more than is shown");
  }
  const std::vector<std::string>& notices = process.replay->catalog().notices();
  notes.insert(notes.end(), notices.begin(), notices.end());
  for (const MissingSymbols& missing : process.replay->sites().missing_symbols())
    notes.push_back(Explain(missing));
  for (const auto& [device, account] : process.accounts) {
    const std::optional<Block>& arena = account->largest_arena;
    if (!arena || arena->role == Role::kSegment || arena->bytes < kSmallestArena) continue;
    const Framework& framework = Frameworks()[arena->framework];
    if (!framework.arena_setting.empty()) {
      notes.push_back(fmt::format(
          "{} took {} of {} in one block, and what it puts there cannot be seen; to see single "
          "buffers, set {}",
          framework.name, FormatBytes(arena->bytes), device.Name(), framework.arena_setting));
    }
  }
}

}  // namespace

std::vector<std::string> Notes(const Analysis& analysis) {
  if (analysis.processes.empty()) return {kNothingSeen};
  std::vector<std::string> all;
  for (const Trouble& trouble : kTroubles) AddTroubleNotes(trouble, analysis, all);
  AddThinningNotes(analysis, all);
  for (const ProcessAnalysis& process : analysis.processes) AddCoverageNotes(process, all);
  std::vector<std::string> notes;
  absl::flat_hash_set<std::string> seen;
  for (std::string& note : all) {
    if (seen.insert(note).second) notes.push_back(std::move(note));
  }
  return notes;
}

std::string FormatRunFailure(const RunFailure& failure) {
  if (failure.out_of_memory_on) return "ran out of memory on " + failure.out_of_memory_on->Name();
  return fmt::format("failed: {} exited with status {}",
                     failure.rank < 0 ? "its command" : fmt::format("rank {}", failure.rank),
                     failure.exit_status);
}

std::string FormatHelpers(const Analysis& analysis) {
  uint64_t helpers = 0;
  uint64_t peak = 0;
  for (const ProcessAnalysis& process : analysis.processes) {
    if (!process.is_helper) continue;
    ++helpers;
    for (const auto& [device, account] : process.accounts) {
      peak = std::max(peak, (*account)[Layer::kInUse].totals().peak_bytes);
    }
  }
  if (helpers == 0) return {};
  return fmt::format("{} more {} only the CPU, and at most {}; --pid shows one\n",
                     FormatCount(helpers), helpers == 1 ? "process used" : "processes used",
                     FormatBytes(peak));
}

std::string FormatNotes(const std::vector<std::string>& notes, Style style) {
  std::string text;
  for (const std::string& note : notes) text += style.Note("note: " + Printable(note)) + '\n';
  return text;
}

}  // namespace vramtrace
