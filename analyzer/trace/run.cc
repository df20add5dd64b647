#include "trace/run.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "protocol/job.h"

namespace vramtrace {
namespace {

// Sorts by age, and is empty for anything but a run.
std::string AgeKey(const Path& folder) {
  if (fnmatch("[0-9]*-*-*_*-*-*.*Z-pid[0-9]*", folder.filename().c_str(), 0) == 0) {
    return std::filesystem::is_directory(folder) ? folder.filename() : "";
  }
  const int64_t start =
      protocol::ReadStart((folder / protocol::kSeatFolder / protocol::kJobStartName).c_str());
  constexpr int64_t kYear9999Us = int64_t{253'370'764'800} * 1'000'000;
  protocol::PathBuffer name{};
  if (start <= 0 || start > kYear9999Us) return {};
  protocol::NameRun(name, "", {.tv_sec = start / 1'000'000, .tv_nsec = start % 1'000'000 * 1000});
  return protocol::FileName(name.data());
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
    return {path.has_parent_path() ? path.parent_path() : ".", {path}};
  }
  std::vector<Path> traces = ListBySuffix(path, protocol::kTraceSuffix);
  if (!traces.empty() || !AgeKey(std::filesystem::canonical(path)).empty()) {
    return {path, std::move(traces)};
  }
  const std::vector<Path> runs = ListRuns(path);
  if (runs.empty()) throw Error("{} holds no vramtrace run or trace", path.native());
  return FindRun(runs.back());
}

std::vector<Path> ListRuns(const Path& folder) {
  std::multimap<std::string, Path> by_age;
  for (const Path& entry : ListBySuffix(folder, "")) by_age.emplace(AgeKey(entry), entry);
  by_age.erase("");
  std::vector<Path> runs;
  runs.reserve(by_age.size());
  for (const auto& [age, run] : by_age) runs.push_back(run);
  return runs;
}

}  // namespace vramtrace
