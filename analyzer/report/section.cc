#include "report/section.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace vramtrace::report {
namespace {

constexpr size_t kMostWithCharts = 16;

auto Urgency(const ReportSection& section) {
  const bool on_gpu = section.device.has_priority();
  const bool grows = section.leaks.alarm() != nullptr;
  return std::tuple(section.out_of_memory && !section.out_of_memory->has_recovered, grows && on_gpu,
                    on_gpu, grows, section.peak());
}

void ShareOut(std::vector<ReportSection>& sections) {
  double total = 0;
  for (size_t i = 0; i < std::min(sections.size(), kMostWithCharts); ++i) {
    sections[i].share = (sections[i].device.has_priority() ? 3 : 1) + (i == 0 ? 3 : 0);
    total += sections[i].share;
  }
  for (ReportSection& section : sections) section.share /= total;
}

}  // namespace

std::vector<ReportSection> FindSections(const Analysis& analysis) {
  const Layer layer = analysis.selection.layer;
  std::vector<ReportSection> sections;
  for (const Leaks& leaks : FindLeaks(analysis)) {
    if (!leaks.is_shown()) continue;
    const ProcessAnalysis& process = *leaks.process;
    std::vector<OutOfMemory> verdicts = FindOutOfMemory(analysis, process);
    for (const auto& [device, account] : process.accounts) {
      if (!(*account)[layer].used() && !(*account)[Layer::kDriver].used()) continue;
      ReportSection section{{&process, device, account, layer}, &analysis};
      section.leaks = leaks;
      const auto is_elsewhere = [&section](const Leak& leak) {
        return leak.device != section.device;
      };
      std::erase_if(section.leaks.lines, is_elsewhere);
      std::erase_if(section.leaks.undecided, is_elsewhere);
      for (OutOfMemory& verdict : verdicts) {
        if (verdict.snapshot.device == device) section.out_of_memory = std::move(verdict);
      }
      sections.push_back(std::move(section));
    }
  }
  // Among equals, the order of the analysis holds: by rank.
  std::stable_sort(sections.begin(), sections.end(),
                   [](const ReportSection& a, const ReportSection& b) {
                     return std::pair(Urgency(a), b.process) > std::pair(Urgency(b), a.process);
                   });
  ShareOut(sections);
  return sections;
}

}  // namespace vramtrace::report
