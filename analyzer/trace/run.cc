#include "trace/run.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "protocol/run_folder.h"

namespace vramtrace {
namespace {

bool IsNamedLikeRun(const Path& folder) {
  return fnmatch("[0-9]*-*-*_*-*-*.*Z-pid[0-9]*", folder.filename().c_str(), 0) == 0;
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

Run FindRun(const Path& path) {
  const File readable(path, O_RDONLY);
  if (!std::filesystem::is_directory(path)) {
    return {path.has_parent_path() ? path.parent_path() : ".", {path}};
  }
  std::vector<Path> traces = ListBySuffix(path, protocol::kTraceSuffix);
  if (!traces.empty() || IsNamedLikeRun(std::filesystem::canonical(path))) {
    return {path, std::move(traces)};
  }
  const std::vector<Path> entries = ListBySuffix(path, "");
  const auto newest = std::find_if(entries.rbegin(), entries.rend(), [](const Path& entry) {
    return IsNamedLikeRun(entry) && std::filesystem::is_directory(entry);
  });
  if (newest == entries.rend()) throw Error("{} holds no vramtrace run or trace", path.native());
  return FindRun(*newest);
}

}  // namespace vramtrace
