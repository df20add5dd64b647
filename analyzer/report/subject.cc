#include "report/subject.h"

#include <tuple>

#include "views/out_of_memory.h"

namespace vramtrace::report {
namespace {

constexpr size_t kMostWithCharts = 16;

auto Urgency(const Subject& subject) {
  const bool on_gpu = subject.device.is_gpu();
  const bool grows = !subject.leaks.empty() && subject.leaks.front().bytes_per_step;
  return std::tuple(subject.ran_out.has_value(), grows && on_gpu, on_gpu, grows, subject.peak());
}

void ShareOut(std::vector<Subject>& subjects) {
  double total = 0;
  for (size_t i = 0; i < std::min(subjects.size(), kMostWithCharts); ++i) {
    subjects[i].share = (subjects[i].device.is_gpu() ? 3 : 1) + (i == 0 ? 3 : 0);
    total += subjects[i].share;
  }
  for (Subject& subject : subjects) subject.share /= total;
}

}  // namespace

std::vector<Subject> FindSubjects(const Analysis& analysis) {
  const Layer layer = analysis.selection.layer;
  std::vector<Subject> subjects;
  for (const Leaks& leaks : FindLeaks(analysis)) {
    const ProcessAnalysis& process = *leaks.process;
    std::vector<Snapshot> ran_out = SnapshotsAtOutOfMemory(analysis, process);
    for (const auto& [device, account] : process.accounts) {
      if (!(*account)[layer].used() && !(*account)[Layer::kDriver].used()) continue;
      Subject subject{{&process, device, account, layer}, &analysis};
      subject.loop = leaks.loop;
      subject.host_bytes_per_step = leaks.host_bytes_per_step;
      for (const Leak& leak : leaks.lines) {
        if (leak.device == device) subject.leaks.push_back(leak);
      }
      for (Snapshot& snapshot : ran_out) {
        if (snapshot.device == device) subject.ran_out = std::move(snapshot);
      }
      subjects.push_back(std::move(subject));
    }
  }
  // Among equals, the order of the analysis holds: by rank.
  std::stable_sort(subjects.begin(), subjects.end(), [](const Subject& a, const Subject& b) {
    return std::pair(Urgency(a), b.process) > std::pair(Urgency(b), a.process);
  });
  ShareOut(subjects);
  return subjects;
}

}  // namespace vramtrace::report
