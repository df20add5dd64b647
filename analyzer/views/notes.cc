#include "views/notes.h"

#include <fmt/format.h>

#include <algorithm>

#include "symbols/libraries.h"
#include "views/text.h"

namespace vramtrace {
namespace {

constexpr const char* kNothingSeen =
    "no allocation was seen. The program may have made none, or found no GPU; or the shim never "
    "loaded, as in a program that is static or setuid, clears its environment, or is protected by "
    "macOS";

// Smaller blocks of JAX's and TensorFlow's are single buffers, or the first steps of a growing
// arena.
constexpr uint64_t kSmallestArena = uint64_t{256} << 20;

const char* Incompleteness(Outcome::State state) {
  switch (state) {
    case Outcome::kKilled:
      return "was killed before it could exit; the figures run up to that moment";
    case Outcome::kRunning:
      return "is still running; these are the figures so far";
    case Outcome::kCut:
      return "has a trace that is cut short; the figures stop at the cut";
    case Outcome::kDamaged:
      return "has a damaged trace; the figures stop at the damage";
    default:
      return nullptr;
  }
}

void AddProcessNotes(const ProcessAnalysis& process, std::vector<std::string>& notes) {
  const std::string label = ProcessLabel(process);
  if (const char* why = Incompleteness(process.outcome.state)) notes.push_back(label + ' ' + why);
  if (process.outcome.lost_events > 0) {
    notes.push_back(fmt::format("{} lost {} for lack of room, so its figures are not exact", label,
                                FormatCount(process.outcome.lost_events, "event")));
  }
  const Oddities& odd = process.replay->ledger().oddities();
  if (odd.failed_frees > 0) {
    notes.push_back(fmt::format("{}: {} failed", label, FormatCount(odd.failed_frees, "free")));
  }
  // A forked child frees what its parent allocated.
  if (odd.unknown_frees > 0 && !process.is_helper) {
    notes.push_back(fmt::format("{} freed {} that it was not seen to allocate", label,
                                FormatCount(odd.unknown_frees, "block")));
  }
  if (odd.unseen_frees > 0) {
    notes.push_back(fmt::format("{}: {} went without a free being seen", label,
                                FormatCount(odd.unseen_frees, "block")));
  }
}

void AddCoverageNotes(const ProcessAnalysis& process, std::vector<std::string>& notes) {
  const std::vector<std::string>& notices = process.replay->catalog().notices();
  notes.insert(notes.end(), notices.begin(), notices.end());
  for (const Site& site : process.replay->sites().all()) {
    if (!site.lacks_debug_info) continue;
    notes.push_back(
        fmt::format("{} has no line information; build it with -g to get file:line", site.module));
  }
  for (const auto& [device, account] : process.accounts) {
    const std::optional<Block>& arena = account->largest_arena;
    if (!arena || arena->bytes < kSmallestArena) continue;
    const std::string& library = process.replay->sites().names()[arena->library];
    if (!ArenaSetting(library).empty()) {
      notes.push_back(fmt::format(
          "{} took {} of {} in one block, and what it puts there cannot be seen; to see single "
          "buffers, set {}",
          library, FormatBytes(arena->bytes), device.Name(), ArenaSetting(library)));
    }
  }
}

}  // namespace

std::vector<std::string> Notes(const Analysis& analysis) {
  if (analysis.processes.empty()) return {kNothingSeen};
  std::vector<std::string> all;
  for (const ProcessAnalysis& process : analysis.processes) {
    AddProcessNotes(process, all);
    AddCoverageNotes(process, all);
  }
  std::vector<std::string> notes;
  for (std::string& note : all) {
    if (std::find(notes.begin(), notes.end(), note) == notes.end())
      notes.push_back(std::move(note));
  }
  return notes;
}

std::string FormatNotes(const Analysis& analysis) {
  std::string text;
  for (const std::string& note : Notes(analysis)) text += "note: " + Printable(note) + '\n';
  return text;
}

}  // namespace vramtrace
