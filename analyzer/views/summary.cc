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
#include "format/leaks.h"
#include "format/names.h"
#include "format/notes.h"
#include "format/out_of_memory.h"
#include "format/screen.h"
#include "format/text.h"
#include "views/summary_device.h"
#include "views/summary_gpus.h"
#include "views/summary_ranks.h"

namespace vramtrace {
namespace {

constexpr size_t kSuspectsShown = 3;
constexpr size_t kCommandWidth = 80;

constexpr size_t kAlarmsShown = 4;

// What the summary knows of each process before it writes anything.
struct Verdicts {
  const Leaks* LeaksOf(const ProcessAnalysis& process) const {
    const auto found = std::find_if(leaks.begin(), leaks.end(), [&process](const Leaks& one) {
      return one.process == &process;
    });
    return found != leaks.end() ? &*found : nullptr;
  }

  std::vector<Leaks> leaks;  // The worst first.
  std::map<const ProcessAnalysis*, std::vector<OutOfMemory>> failures =
      {};  // Of those shown so far.
  Brevity brevity = Brevity::kFull;
  std::set<std::string> next = {};  // The views that would tell more.
};

// One line for each failure and leak of any process. Those that have the same at the same line
// share it.
std::string FormatAllAlarms(const Analysis& analysis, Verdicts& verdicts, Style style) {
  struct Alarm {
    std::string title;
    std::string place;
    std::string detail;
    std::vector<const ProcessAnalysis*> processes = {};
  };
  std::vector<Alarm> alarms;
  const auto add = [&](const ProcessAnalysis& process, Alarm alarm) {
    auto same = std::find_if(alarms.begin(), alarms.end(), [&alarm](const Alarm& other) {
      return other.title == alarm.title && other.place == alarm.place;
    });
    if (same == alarms.end()) same = alarms.insert(same, std::move(alarm));
    if (same->processes.empty() || same->processes.back() != &process)
      same->processes.push_back(&process);
  };
  for (const ProcessAnalysis& process : analysis.processes) {
    for (const auto& [device, account] : process.accounts) {
      if (!process.HasFailedOn(*account)) continue;
      const Block request = account->last_out_of_memory.value_or(Failure{}).request;
      add(process, {"OUT OF MEMORY", " at " + FormatPlace(request.site, *process.replay),
                    fmt::format("wanted {} on {}", FormatBytes(request.bytes), device.Name())});
      verdicts.next.insert("live --at oom");
    }
  }
  for (const Leaks& leaks : verdicts.leaks) {
    if (const Leak* leak = leaks.alarm()) {
      add(*leaks.process, {leak->kind == LeakKind::kGarbage ? "GARBAGE" : "GROWING",
                           " at " + FormatPlace(leak->site, *leaks.process->replay),
                           fmt::format("{} on {}", FormatRate(*leak), leak->device.Name())});
    } else if (const std::optional<uint64_t> rate = leaks.host_bytes_per_step()) {
      add(*leaks.process,
          {"GROWING on the host", "", fmt::format("about +{} a step", FormatBytes(*rate))});
    }
    if (leaks.verdict() == Leaks::kGrowing) verdicts.next.insert("leaks");
  }

  std::string text;
  for (const Alarm& alarm : std::span(alarms).first(std::min(alarms.size(), kAlarmsShown))) {
    const std::string who = alarm.processes.size() == 1
                                ? ShortProcessLabel(alarm.processes.front()->info())
                                : ProcessesLabel(alarm.processes);
    text +=
        style.Alarm(fmt::format("{} in {}: {}{}", alarm.title, who, alarm.detail, alarm.place)) +
        '\n';
  }
  if (alarms.size() > kAlarmsShown)
    text += fmt::format("  and {} more\n", alarms.size() - kAlarmsShown);
  return text;
}

bool HasFailedHelper(const Analysis& analysis) {
  return std::any_of(
      analysis.processes.begin(), analysis.processes.end(),
      [](const ProcessAnalysis& process) { return process.is_helper && process.has_failed(); });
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

std::string FormatProcess(const Analysis& analysis, const ProcessAnalysis& process,
                          const std::string& misplaced, Verdicts& verdicts, Style style) {
  const Layer layer = analysis.selection.layer;
  std::string text =
      style.Heading(fmt::format("vramtrace: {} ({})", ShortCommand(process.info().command),
                                ProcessLabel(process))) +
      '\n';
  std::string recoveries;
  const Brevity brevity = verdicts.brevity;
  const size_t suspects = brevity == Brevity::kVerdicts ? 2 : kSuspectsShown;
  const auto [failures, is_new] = verdicts.failures.try_emplace(&process);
  if (is_new) failures->second = FindOutOfMemory(analysis, process);
  bool has_alarms = false;
  for (const OutOfMemory& verdict : failures->second) {
    if (verdict.has_recovered) {
      recoveries += '\n' + FormatRecovery(verdict, style);
    } else {
      text +=
          '\n' + FormatOutOfMemory(verdict, brevity == Brevity::kVerdicts ? 0 : suspects, style);
      verdicts.next.insert("stats");
    }
    verdicts.next.insert("live --at oom");
  }
  if (const Leaks* leaks = verdicts.LeaksOf(process)) {
    const std::string alarms = FormatAlarms(*leaks, suspects, style);
    has_alarms = !alarms.empty();
    if (!alarms.empty()) text += '\n' + alarms;
    if (!alarms.empty() || !leaks->lines.empty() || !leaks->undecided.empty())
      verdicts.next.insert("leaks");
  }
  if (!misplaced.empty()) text += '\n' + misplaced;
  const std::optional<ProcessDevice> pressed = MostPressed(process);
  for (const auto& [device, account] : process.accounts) {
    if (!(*account)[layer].used() && device.kind == DeviceKind::kCpu) continue;
    const bool is_most_pressed = pressed && pressed->device == device;
    const bool is_beside_gpu =
        !device.holds_gpu_memory() && process.accounts.size() > 1 && !is_most_pressed;
    if (!is_beside_gpu || brevity == Brevity::kFull) text += '\n';
    text += FormatDevice(
        {&process, device, account, layer},
        {brevity, is_beside_gpu, has_alarms, is_most_pressed, &analysis.selection.user_code},
        style);
  }
  if (const std::optional<HostSample>& host = process.replay->fullest_host()) {
    text += fmt::format("{}host  {} resident in the highest sample\n",
                        brevity == Brevity::kFull ? "\n" : "", FormatBytes(host->resident_bytes));
  }
  text += recoveries;
  return text + '\n';
}

std::string FormatScreen(const Analysis& analysis, const std::vector<GpuUsers>& gpus,
                         Verdicts& verdicts, Style style) {
  std::string text;
  if (const std::optional<RankComparison> comparison = CompareRanks(analysis)) {
    const bool leaks =
        !verdicts.leaks.empty() && verdicts.leaks.front().verdict() == Leaks::kGrowing;
    const ProcessAnalysis& foremost =
        *comparison->Foremost(leaks ? verdicts.leaks.front().process : nullptr).process;
    text = FormatRanks(*comparison,
                       FormatAllAlarms(analysis, verdicts, style) + FormatMisplaced(gpus, style),
                       style) +
           FormatGpuTable(gpus) + FormatProcess(analysis, foremost, "", verdicts, style);
    text += fmt::format("{} shows another\n", foremost.info().rank >= 0 ? "--rank" : "--pid");
  } else {
    const auto is_shown = [](const Leaks& leaks) { return leaks.is_shown(); };
    const bool is_alone =
        std::count_if(verdicts.leaks.begin(), verdicts.leaks.end(), is_shown) == 1 &&
        !HasFailedHelper(analysis);
    if (!is_alone) text = FormatAllAlarms(analysis, verdicts, style) + FormatMisplaced(gpus, style);
    if (!text.empty()) text += '\n';
    for (const ProcessAnalysis& process : analysis.processes) {
      if (!process.is_helper && process.info().pid != 0)
        text += FormatProcess(analysis, process, is_alone ? FormatMisplaced(gpus, style) : "",
                              verdicts, style);
    }
    text += FormatGpuTable(gpus);
  }
  return text + FormatHelpers(analysis);
}

}  // namespace

// It leaves out more and more, until it fits a screen.
std::string FormatSummary(const Analysis& analysis, Style style) {
  if (analysis.processes.empty())
    return style.Heading("vramtrace: " + Notes(analysis).front()) + '\n';
  Verdicts verdicts{FindLeaks(analysis)};
  const std::vector<GpuUsers> gpus = FindGpus(analysis);
  const std::string notes = FormatNotes(analysis, style);
  std::string text;
  for (const Brevity brevity :
       {Brevity::kFull, Brevity::kShortSides, Brevity::kShortTables, Brevity::kVerdicts}) {
    verdicts.brevity = brevity;
    text = FitToWidth(FormatScreen(analysis, gpus, verdicts, style) + notes);
    text += fmt::format("{}\nrun: {}\n", style.Hint(FormatNext(verdicts.next)),
                        Printable(analysis.folder.native()));
    if (static_cast<size_t>(std::count(text.begin(), text.end(), '\n')) <= kScreenLines) break;
  }
  return text;
}

int SummaryCommand(CommandLine& line) {
  ViewOptions options(line, {});
  std::optional<std::string> fail_over;
  line.AddText("--fail-over", "SIZE", fail_over,
               "Exit 1 if the peak is over this, or the run failed or is incomplete");
  if (!options.Parse()) return 0;
  const std::optional<Budget> budget = options.BudgetOf(fail_over, BudgetForm::kSize);
  const Analysis analysis = options.Load();
  Output output;
  return output.Finish(
      options.json ? SummaryJson(analysis) : FormatSummary(analysis, output.style()),
      budget ? FormatBudgetFailure(*budget, CheckBudget(*budget, analysis)) : std::nullopt);
}

}  // namespace vramtrace
