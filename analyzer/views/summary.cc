#include "views/summary.h"

#include <fmt/format.h>

#include <array>

#include "views/lines.h"
#include "views/notes.h"
#include "views/ranks.h"
#include "views/split.h"
#include "views/text.h"

namespace vramtrace {
namespace {

constexpr size_t kLinesShown = 5;
constexpr size_t kCommandWidth = 80;

std::string FormatFailure(const ProcessAnalysis& process, const Failure& failure) {
  const Block& request = failure.request;
  const Sites& sites = process.replay->sites();
  const std::string cause =
      failure.status == 0 ? Printable(sites.names()[request.name]) + " was out of memory"
                          : fmt::format("{} returned error {}",
                                        Printable(sites.names()[request.name]), failure.status);
  return fmt::format("  last failure: {} at {}; {}\n", FormatBytes(request.bytes),
                     FormatPlace(sites[request.site], process.info()), cause);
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
  if (account.last_failure) text += FormatFailure(process, *account.last_failure);
  const Totals& imported = account[Layer::kImported].totals();
  if (imported.allocations > 0 && layer != Layer::kImported) {
    text += fmt::format("  not counted: up to {} imported, at {}; --layer imported shows it\n",
                        FormatBytes(imported.peak_bytes),
                        FormatPlace(process.replay->sites()[imported.peak_site], process.info()));
  }
  if (with_lines) text += FormatLineTable(process, account[layer], kLinesShown);
  if (device.is_gpu() && device.is_known() && layer == Layer::kInUse) {
    text += FormatSplit(device, account, process.replay->sites());
  }
  return text;
}

std::string FormatProcess(const ProcessAnalysis& process, Layer layer) {
  std::string command = Printable(process.info().command);
  if (command.size() > kCommandWidth) command.resize(command.rfind(' ', kCommandWidth) + 1);
  if (command.size() < process.info().command.size()) command += "...";
  std::string text = fmt::format("vramtrace: {} ({})\n", command, ProcessLabel(process));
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
  const Layer layer = analysis.selection.layer;
  std::string text;
  if (const std::optional<Comparison> comparison = CompareRanks(analysis)) {
    const ProcessAnalysis& heaviest = *comparison->heaviest.process;
    text = FormatComparison(*comparison) + FormatProcess(heaviest, layer) +
           fmt::format("that is the heaviest; {} shows another\n",
                       heaviest.info().rank >= 0 ? "--rank" : "--pid");
  } else {
    for (const ProcessAnalysis& process : analysis.processes) {
      if (!process.is_helper && process.info().pid != 0) text += FormatProcess(process, layer);
    }
  }
  return text + FormatHelpers(analysis) + FormatNotes(analysis) +
         fmt::format("run: {}\n", Printable(analysis.folder.native()));
}

}  // namespace vramtrace
