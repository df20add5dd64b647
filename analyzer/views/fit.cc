#include "views/fit.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <deque>
#include <map>

#include "analysis/diff.h"
#include "analysis/fit.h"
#include "base/error.h"
#include "command/load.h"
#include "command/output.h"
#include "command/view_options.h"
#include "format/json.h"
#include "format/notes.h"
#include "format/text.h"

namespace vramtrace {
namespace {

// "8=RUN"
std::pair<uint64_t, std::string> ParseRun(const std::string& word) {
  const size_t equals = word.find('=');
  uint32_t n = 0;
  if (equals == std::string::npos ||
      !absl::SimpleAtoi(absl::StrReplaceAll(word.substr(0, equals), {{",", ""}, {"_", ""}}), &n) ||
      n == 0 || equals + 1 == word.size())
    throw Error("'{}' is not N=RUN, such as 8=vramtrace-runs/NAME for a run with a batch of 8",
                word);
  std::string run(absl::StripLeadingAsciiWhitespace(word.substr(equals + 1)));
  // A shell does not expand a tilde after the equals sign.
  if (const char* home = std::getenv("HOME"); home != nullptr && run.starts_with("~/"))
    run.replace(0, 1, home);
  return {n, run};
}

std::vector<std::string> NotesOf(const Fit& fit, size_t runs) {
  std::vector<std::string> notes;
  if (!fit.context_bytes)
    notes.emplace_back(
        "the runs have no figure for the context, so none is counted; take it off --capacity");
  if (fit.arena_share)
    notes.push_back(
        fmt::format("the answer is for an arena of {:.0f}% of the device, as these runs had; its "
                    "gaps are not foreseen",
                    100 * *fit.arena_share));
  if (runs < 3)
    notes.emplace_back(
        "two runs show only growth in step with N; for a sequence length, give a third");
  return notes;
}

std::string FormatFit(const Fit& fit, Style style) {
  const std::string room =
      fmt::format("{} on {}", FormatBytes(fit.capacity_bytes), fit.device.Name());
  if (!fit.largest) return style.Heading("memory does not grow with N in these runs") + '\n';
  if (*fit.largest == 0)
    return fmt::format("{}\n  N = 1 needs {} in use\n", style.Alarm("no N fits " + room),
                       FormatBytes(fit.peak_bytes));
  const std::string rate = fit.is_curved || fit.fixed_bytes < 0
                               ? fmt::format("each further unit takes {}, and ever more",
                                             FormatBytes(fit.bytes_per_unit))
                               : fmt::format("{} fixed, and {} for each unit of N",
                                             FormatBytes(static_cast<uint64_t>(fit.fixed_bytes)),
                                             FormatBytes(fit.bytes_per_unit));
  const std::string context =
      fit.context_bytes > 0
          ? fmt::format(", and {} of context", FormatBytes(fit.context_bytes.value_or(0)))
          : "";
  return fmt::format("{}\n  {} in use at its peak: {}\n  {} reserved{}\n",
                     style.Heading(fmt::format("N = {} is the largest that fits {}",
                                               FormatCount(*fit.largest), room)),
                     FormatBytes(fit.peak_bytes), rate, FormatBytes(fit.reserved_bytes), context);
}

}  // namespace

int FitCommand(CommandLine& line) {
  Words words;
  std::optional<std::string> capacity_text;
  line.AddArguments("N=RUN", words,
                    "A run, and the batch size or other N that it had; two or more");
  ViewOptions options(line, {.run = false, .layer = false, .at = ViewTakes::kNoMoment});
  line.AddText("--capacity", "SIZE", capacity_text,
               "The device's size; default: that of the runs' device");
  if (!options.Parse()) return 0;
  const std::optional<uint64_t> capacity =
      capacity_text ? ParseBytes(*capacity_text) : std::nullopt;
  if (capacity_text && capacity.value_or(0) == 0)
    throw Error("--capacity is '{}', which is not a size such as 24GiB", *capacity_text);

  std::map<uint64_t, std::string> named;
  for (const std::string& word : words) {
    if (!named.insert(ParseRun(word)).second)
      throw Error("two runs have N = {}; each needs its own", ParseRun(word).first);
  }
  if (named.size() < 2) throw Error("fit needs two runs or more, as in: vramtrace fit 2=RUN 8=RUN");
  std::deque<Analysis> analyses;
  std::vector<FitRun> runs;
  for (const auto& [n, path] : named) {
    runs.push_back({n, &analyses.emplace_back(Load(FindNamedRun(path), options.selection))});
    for (size_t i = 0; i + 1 < analyses.size(); ++i) {
      if (AreOneRun(analyses[i], analyses.back()))
        throw Error("{} is given for both N = {} and N = {}", path, runs[i].n, n);
    }
  }

  const Fit fit = FindFit(runs, capacity);
  const std::vector<std::string> notes = NotesOf(fit, runs.size());
  Output output;
  if (!options.json)
    return output.Finish(FormatFit(fit, output.style()) + FormatNotes(notes, output.style()));
  return output.Finish(json::Dump({{"complete", true},
                                   {"lost_events", 0},
                                   {"dropped_events", 0},
                                   {"device", json::NameOf(fit.device)},
                                   {"largest", json::OrNull(fit.largest)},
                                   {"capacity_bytes", fit.capacity_bytes},
                                   {"peak_bytes", fit.peak_bytes},
                                   {"reserved_bytes", fit.reserved_bytes},
                                   {"context_bytes", json::OrNull(fit.context_bytes)},
                                   {"fixed_bytes", fit.fixed_bytes},
                                   {"bytes_per_unit", fit.bytes_per_unit},
                                   {"notes", notes}}));
}

}  // namespace vramtrace
