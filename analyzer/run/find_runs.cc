#include "run/find_runs.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fcntl.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <optional>

#include "base/clock.h"
#include "base/error.h"
#include "base/os.h"
#include "host/job.h"
#include "trace/reader.h"

namespace vramtrace {
namespace {

// Times are in Unix microseconds.
using Time = std::optional<int64_t>;

Time StartOfJob(const Path& run) {
  const int64_t start =
      protocol::ReadStart((run / protocol::kRankClaimFolder / protocol::kJobStartName).c_str());
  return start > 0 ? Time(start) : std::nullopt;
}

// The time in the name of a run's folder, if it still has the name that protocol::NameRun gave it.
Time StartInName(const Path& run) {
  tm utc{};
  const std::string name = run.filename();
  const char* rest = strptime(name.c_str(), "%Y-%m-%d_%H-%M-%S.", &utc);
  int microseconds = 0;
  std::error_code unreadable;
  if (rest == nullptr || !absl::SimpleAtoi(std::string(rest).substr(0, 6), &microseconds) ||
      std::strstr(rest, "Z-pid") == nullptr || !std::filesystem::is_directory(run, unreadable)) {
    return std::nullopt;
  }
  return int64_t{timegm(&utc)} * 1'000'000 + microseconds;
}

Time StartOfTrace(const Path& trace) {
  struct Start : RecordSink {
    void OnEvent(const Event& /*event*/) override {}
    void OnEvents(std::span<const PackedEvent> /*events*/, const Calls& /*calls*/) override {}
    void OnFact(const Fact& fact) override {
      if (const auto* process = std::get_if<ProcessInfo>(&fact)) time = process->start_unix_us;
    }

    Time time;
  } start;
  try {
    TraceReader(trace).ReadChunk(start);
  } catch (const Error&) {
    return std::nullopt;  // The view that opens the run says what is wrong with it.
  }
  return start.time;
}

// When a run began, for sorting runs. A run may have too many traces to read them all, but its
// processes start close together, so a few are enough.
int64_t StartOf(const Path& run) {
  constexpr size_t kMaxTracesRead = 4;
  if (const Time start = StartOfJob(run)) return *start;
  std::vector<int64_t> starts;
  for (const Path& trace : ListBySuffix(run, protocol::kTraceSuffix)) {
    if (const Time start = StartOfTrace(trace)) starts.push_back(*start);
    if (starts.size() == kMaxTracesRead) break;
  }
  if (!starts.empty()) return *std::min_element(starts.begin(), starts.end());
  if (const Time start = StartInName(run)) return *start;
  struct stat status{};
  stat(run.c_str(), &status);
  return ToUnixMicroseconds(os::WrittenAt(status));
}

// Holding a trace is no proof, since the user may keep a baseline trace in a folder of runs.
bool IsSurelyRun(const Path& folder) {
  return StartInName(folder) || StartOfJob(folder) || !ExitStatuses(folder).empty();
}

bool MayBeRun(const Path& folder) {
  return IsSurelyRun(folder) || !ListBySuffix(folder, protocol::kTraceSuffix).empty();
}

}  // namespace

std::vector<Path> ListBySuffix(const Path& folder, std::string_view suffix) {
  std::vector<Path> found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().native().ends_with(suffix)) found.push_back(entry->path());
  }
  std::sort(found.begin(), found.end());
  return found;
}

Path FolderOfRuns() {
  const char* chosen = protocol::Setting(protocol::kOutVariable);
  return chosen != nullptr ? chosen : protocol::kDefaultOut;
}

Run FindRun(const Path& path) {
  const File readable(path, O_RDONLY);
  if (!std::filesystem::is_directory(path)) {
    return {path.has_parent_path() ? path.parent_path() : ".", {path}, true};
  }
  const std::vector<Path> runs = ListRuns(path);
  const Path& run = runs.empty() ? path : runs.back();
  if (!MayBeRun(std::filesystem::canonical(run))) {
    throw Error("{} holds no vramtrace run or trace", path.native());
  }
  return {run, ListBySuffix(run, protocol::kTraceSuffix)};
}

std::vector<Path> ListRuns(const Path& folder) {
  std::error_code gone;
  if (IsSurelyRun(std::filesystem::canonical(folder, gone))) return {};
  std::multimap<int64_t, Path> by_start;
  for (const Path& entry : ListBySuffix(folder, "")) {
    // A link such as `latest` would list its run twice. A folder that holds runs is not a run.
    const bool is_link_to_sibling =
        std::filesystem::is_symlink(entry, gone) &&
        std::filesystem::equivalent(std::filesystem::canonical(entry, gone).parent_path(), folder,
                                    gone);
    if (is_link_to_sibling || !MayBeRun(entry)) continue;
    const std::vector<Path> inside =
        IsSurelyRun(entry) ? std::vector<Path>() : ListBySuffix(entry, "");
    if (std::none_of(inside.begin(), inside.end(), MayBeRun))
      by_start.emplace(StartOf(entry), entry);
  }
  std::vector<Path> runs;
  runs.reserve(by_start.size());
  for (const auto& [start, run] : by_start) runs.push_back(run);
  return runs;
}

std::vector<int> ExitStatuses(const Path& run) {
  std::vector<int> statuses;
  for (const Path& entry : ListBySuffix(run, "")) {
    const std::string name = entry.filename();
    absl::string_view number = name;
    if (int status = 0; absl::ConsumePrefix(&number, protocol::kExitStatusPrefix) &&
                        absl::SimpleAtoi(number, &status)) {
      statuses.push_back(status);
    }
  }
  return statuses;
}

}  // namespace vramtrace
