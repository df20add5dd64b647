#include "collect/disk_bound.h"

#include <algorithm>
#include <functional>

#include "host/run_folder.h"
#include "run/find_runs.h"
#include "run/ring_folders.h"

namespace vramtrace {
namespace {

// A disk that something else has filled for a while is no reason to give up so little.
constexpr uint64_t kAlwaysAllowed = 16 << 20;

}  // namespace

DiskBound::DiskBound(Path run, uint64_t most_bytes)
    : run_(std::move(run)), most_bytes_(most_bytes), bytes_(most_bytes) {
  Measure(protocol::kTraceSuffix);
}

void DiskBound::Own(const Path& trace) {
  const std::lock_guard lock(mutex_);
  own_stems_.insert(trace.stem());
}

// A log's name has its trace's between the time and the device.
bool DiskBound::Owns(const Path& file) {
  const std::lock_guard lock(mutex_);
  const std::string name = file.filename();
  return own_stems_.contains(file.stem()) ||
         std::any_of(own_stems_.begin(), own_stems_.end(), [&name](const std::string& stem) {
           return name.find('-' + stem + '-') != std::string::npos;
         });
}

DiskBound::Files DiskBound::Measure(std::string_view suffix) {
  Files files;
  uint64_t folder_bytes = 0;
  uint64_t largest = 0;
  std::error_code error;
  for (const Path& file : ListBySuffix(run_, "")) {
    const uint64_t size = std::filesystem::file_size(file, error);
    if (error) continue;
    folder_bytes += size;
    if (!file.native().ends_with(suffix)) continue;
    files.total_bytes += size;
    largest = std::max(largest, size);
    files.large.emplace_back(size, file);
  }
  const bool is_alone = AllRingFolders(run_).size() <= 1;
  std::erase_if(files.large, [&](const auto& file) {
    return file.first < largest / 2 || !(is_alone || Owns(file.second));
  });
  std::sort(files.large.begin(), files.large.end(), std::greater<>());

  const std::filesystem::space_info disk = std::filesystem::space(run_, error);
  // Some file systems in user space report no size.
  if (!error && disk.capacity > 0)
    bytes_ = std::min(most_bytes_,
                      std::max<uint64_t>(kAlwaysAllowed, (disk.available + folder_bytes) / 2));
  return files;
}

}  // namespace vramtrace
