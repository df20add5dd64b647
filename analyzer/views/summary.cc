#include "views/summary.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "views/leaks.h"
#include "views/lines.h"
#include "views/notes.h"
#include "views/out_of_memory.h"
#include "views/ranks.h"
#include "views/regions.h"
#include "views/split.h"
#include "views/text.h"

namespace vramtrace {
namespace {

constexpr size_t kLinesShown = 5;
constexpr size_t kSuspectsShown = 3;
constexpr size_t kCommandWidth = 80;

std::string FormatFailure(const ProcessAnalysis& process, const Failure& failure) {
  const Block& request = failure.request;
  const Sites& sites = process.replay->sites();
  return fmt::format("  last failure: {} at {}; {} returned error {}\n", FormatBytes(request.bytes),
                     FormatPlace(sites[request.site], process.info()),
                     Printable(sites.names()[request.name]), failure.status);
}

std::string FormatDevice(const ProcessAnalysis& process, Device device, const Account& account,
                         Layer layer, bool with_lines) {
  constexpr std::array kAdjectives = {"reserved", "in use", "in use", "imported"};
  const Totals& totals = account[layer].totals();
  std::string text = fmt::format("{}  peak {} {}", device.Name(), FormatBytes(totals.peak_bytes),
                                 kAdjectives.at(static_cast<size_t>(layer)));
  if (totals.peak_bytes > 0) {
    text += ", at " + FormatPlace(process.replay->sites()[totals.peak_site], process.info());
  }
  const uint64_t reserved = account[Layer::kDriver].totals().peak_bytes;
  if (reserved > totals.peak_bytes) text += fmt::format("; {} reserved", FormatBytes(reserved));
  text += fmt::format("\n  {}, {}", FormatCount(totals.allocations, "allocation"),
                      FormatCount(totals.frees, "free"));
  if (totals.failed > 0) text += fmt::format(", {} failed", FormatCount(totals.failed));
  text += fmt::format("; {} at the end\n", FormatBytes(totals.live_bytes));
  // An out-of-memory has had its verdict.
  if (account.last_failure && !account.last_failure->is_for_memory()) {
    text += FormatFailure(process, *account.last_failure);
  }
  const Totals& imported = account[Layer::kImported].totals();
  if (imported.allocations > 0 && layer != Layer::kImported) {
    text += fmt::format("  not counted: up to {} imported, at {}; --layer imported shows it\n",
                        FormatBytes(imported.peak_bytes),
                        FormatPlace(process.replay->sites()[imported.peak_site], process.info()));
  }
  if (with_lines) {
    text += FormatLineTable(process, account[layer], kLinesShown);
    text += FormatRegions(process, device, layer);
  }
  if (device.is_gpu() && device.is_known() && layer == Layer::kInUse) {
    text += FormatSplit(device, account, process.replay->sites());
  }
  return text;
}

// Adds the views that would tell more to `next`.
std::string FormatVerdicts(const Analysis& analysis, const ProcessAnalysis& process,
                           std::set<std::string>& next) {
  std::string text;
  for (const Snapshot& snapshot : SnapshotsAtOutOfMemory(analysis, process)) {
    text += '\n' + FormatOutOfMemory(OutOfMemory(snapshot), kSuspectsShown);
    next.insert({"live --at oom", "stats"});
  }
  const Leaks leaks = FindLeaks(analysis, process);
  const std::string growth = FormatGrowth(leaks, kSuspectsShown);
  if (!growth.empty() || !leaks.lines.empty()) next.insert("leaks");
  return growth.empty() ? text : text + '\n' + growth;
}

std::string FormatNext(std::set<std::string> views) {
  if (!views.contains("live --at oom")) views.insert("live --at peak");
  views.insert("log");
  return fmt::format("next: vramtrace {}\n", fmt::join(views, " | "));
}

// A rank that ran out of memory is the one to look at, though another may have held more.
const ProcessAnalysis& Foremost(const Comparison& comparison) {
  const auto weight = [](const Contender& contender) {
    return std::pair(contender.account->out_of_memory > 0, contender.peak());
  };
  return *std::max_element(
              comparison.contenders.begin(), comparison.contenders.end(),
              [&weight](const Contender& a, const Contender& b) { return weight(a) < weight(b); })
              ->process;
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

std::string FormatProcess(const Analysis& analysis, const ProcessAnalysis& process,
                          std::set<std::string>& next) {
  const Layer layer = analysis.selection.layer;
  std::string text = fmt::format("vramtrace: {} ({})\n", ShortCommand(process.info().command),
                                 ProcessLabel(process));
  text += FormatVerdicts(analysis, process, next);
  for (const auto& [device, account] : process.accounts) {
    if (!(*account)[layer].used() && device.kind == DeviceKind::kCpu) continue;
    // Beside a GPU, the CPU's lines are seldom the question.
    const bool with_lines = device.kind != DeviceKind::kCpu || process.accounts.size() == 1;
    text += '\n' + FormatDevice(process, device, *account, layer, with_lines);
  }
  if (const std::optional<HostSample>& host = process.replay->fullest_host()) {
    text += fmt::format("\nhost  {} resident in the highest sample\n",
                        FormatBytes(host->resident_bytes));
  }
  return text + '\n';
}

}  // namespace

std::string FormatSummary(const Analysis& analysis) {
  if (analysis.processes.empty()) return "vramtrace: " + Notes(analysis).front() + '\n';
  std::string text;
  std::set<std::string> next;
  if (const std::optional<Comparison> comparison = CompareRanks(analysis)) {
    const ProcessAnalysis& foremost = Foremost(*comparison);
    text = FormatComparison(*comparison) + FormatProcess(analysis, foremost, next) +
           fmt::format("{} shows another\n", foremost.info().rank >= 0 ? "--rank" : "--pid");
  } else {
    for (const ProcessAnalysis& process : analysis.processes) {
      if (!process.is_helper && process.info().pid != 0)
        text += FormatProcess(analysis, process, next);
    }
  }
  return text + FormatHelpers(analysis) + FormatNotes(analysis) + FormatNext(next) +
         fmt::format("run: {}\n", Printable(analysis.folder.native()));
}

}  // namespace vramtrace
