#include "views/summary.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "command/output.h"
#include "command/view_options.h"
#include "format/budget.h"
#include "format/names.h"
#include "format/notes.h"
#include "format/out_of_memory.h"
#include "format/text.h"
#include "views/leaks.h"
#include "views/summary_device.h"
#include "views/summary_ranks.h"

namespace vramtrace {
namespace {

constexpr size_t kSuspectsShown = 3;
constexpr size_t kCommandWidth = 80;

// Adds the views that would tell more to `next`.
std::string FormatVerdicts(const Analysis& analysis, const ProcessAnalysis& process, Style style,
                           std::set<std::string>& next) {
  std::string text;
  for (const OutOfMemory& verdict : FindOutOfMemory(analysis, process)) {
    text += '\n' + FormatOutOfMemory(verdict, kSuspectsShown, style);
    next.insert({"live --at oom", "stats"});
  }
  const Leaks leaks = FindLeaks(analysis, process);
  const std::string growth = FormatGrowth(leaks, kSuspectsShown, style);
  if (!growth.empty() || !leaks.lines.empty()) next.insert("leaks");
  return growth.empty() ? text : text + '\n' + growth;
}

std::string FormatNext(std::set<std::string> views) {
  if (!views.contains("live --at oom")) views.insert("live --at peak");
  views.insert("log");
  return fmt::format("next: vramtrace {}", fmt::join(views, " | "));
}

// Paths lose their folders first, and then the last words go. The first two words always stay.
std::string ShortCommand(const std::string& whole) {
  std::vector<std::string> words = absl::StrSplit(Printable(whole), ' ');
  size_t width = whole.size();
  for (size_t i = 0; i < std::min<size_t>(words.size(), 2) && width > kCommandWidth; ++i) {
    const size_t folder = words[i].rfind('/') + 1;
    words[i].erase(0, folder);
    width -= folder;
  }
  std::string command = words.front();
  for (size_t i = 1; i < words.size(); ++i) {
    if (i > 1 && command.size() + 1 + words[i].size() > kCommandWidth) return command + " ...";
    command += ' ' + words[i];
  }
  return command;
}

std::string FormatProcess(const Analysis& analysis, const ProcessAnalysis& process, Style style,
                          std::set<std::string>& next) {
  const Layer layer = analysis.selection.layer;
  std::string text = style.Heading(fmt::format(
      "vramtrace: {} ({})", ShortCommand(process.info().command), ProcessLabel(process)));
  text += '\n' + FormatVerdicts(analysis, process, style, next);
  for (const auto& [device, account] : process.accounts) {
    if (!(*account)[layer].used() && device.kind == DeviceKind::kCpu) continue;
    // Beside a GPU, the CPU's lines are seldom the question.
    const bool with_lines = device.kind != DeviceKind::kCpu || process.accounts.size() == 1;
    text += '\n' + FormatDevice({&process, device, account, layer}, with_lines, style);
  }
  if (const std::optional<HostSample>& host = process.replay->fullest_host())
    text += fmt::format("\nhost  {} resident in the highest sample\n",
                        FormatBytes(host->resident_bytes));
  return text + '\n';
}

}  // namespace

std::string FormatSummary(const Analysis& analysis, Style style) {
  if (analysis.processes.empty())
    return style.Heading("vramtrace: " + Notes(analysis).front()) + '\n';
  std::string text;
  std::set<std::string> next;
  if (const std::optional<RankComparison> comparison = CompareRanks(analysis)) {
    const ProcessAnalysis& foremost = *comparison->foremost.process;
    text = FormatRanks(*comparison, style) + FormatProcess(analysis, foremost, style, next);
    text += fmt::format("{} shows another\n", foremost.info().rank >= 0 ? "--rank" : "--pid");
  } else {
    for (const ProcessAnalysis& process : analysis.processes) {
      if (!process.is_helper && process.info().pid != 0)
        text += FormatProcess(analysis, process, style, next);
    }
  }
  return fmt::format("{}{}{}{}\nrun: {}\n", text, FormatHelpers(analysis),
                     FormatNotes(analysis, style), style.Hint(FormatNext(next)),
                     Printable(analysis.folder.native()));
}

int SummaryCommand(CommandLine& line) {
  ViewOptions options(line, {});
  std::optional<std::string> fail_over;
  line.AddText("--fail-over", "SIZE", fail_over,
               "Exit 1 if the peak is over this, or the run failed or is incomplete");
  if (!options.Parse()) return 0;
  const std::optional<Budget> budget =
      fail_over ? std::optional(ParseBudget(*fail_over, BudgetForm::kSize)) : std::nullopt;
  const Analysis analysis = options.Load();
  Output output;
  return output.Finish(
      options.json ? SummaryJson(analysis) : FormatSummary(analysis, output.style()),
      budget ? FormatBudgetFailure(*budget, CheckBudget(*budget, analysis)) : std::nullopt);
}

}  // namespace vramtrace
