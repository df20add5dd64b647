#include "run/ring_folders.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "host/ring_folder.h"
#include "run/find_runs.h"

namespace vramtrace {
namespace {

using protocol::RingPlace;

bool NameFolder(protocol::RingFolder& folder, RingPlace place, const Path& run) {
  return protocol::NameRingFolder(folder, place, run.c_str(),
                                  protocol::Setting(protocol::kRingDirVariable));
}

RingFolder FollowLink(const Path& link) {
  std::error_code no_link;
  const Path target = std::filesystem::read_symlink(link, no_link);
  return {no_link ? link : target, link};
}

// Anyone can make a folder in /tmp, so one is trusted only if it belongs to the run's owner.
bool HasOwnerOf(const Path& folder, const Path& run) {
  struct stat of_folder{};
  struct stat of_run{};
  return lstat(folder.c_str(), &of_folder) == 0 && stat(run.c_str(), &of_run) == 0 &&
         of_folder.st_uid == of_run.st_uid;
}

}  // namespace

std::optional<RingFolder> CreateRingFolder(const Path& run) {
  for (const RingPlace place : protocol::kRingPlaces) {
    protocol::RingFolder folder{};
    if (!NameFolder(folder, place, run)) continue;
    if (protocol::CreateRingFolder(folder))
      return RingFolder{folder.path.data(), folder.link.data()};
    if (place == RingPlace::kChosen && !protocol::IsStorageFault(errno)) {
      throw SystemError("create", folder.path.data());
    }
  }
  return std::nullopt;
}

std::vector<RingFolder> RingFoldersOfThisHost(const Path& run) {
  std::error_code error;
  const Path absolute = std::filesystem::canonical(run, error);
  std::vector<RingFolder> found;
  for (const RingPlace place : protocol::kRingPlaces) {
    protocol::RingFolder folder{};
    if (!error && NameFolder(folder, place, absolute) && HasOwnerOf(folder.path.data(), run)) {
      found.push_back({folder.path.data(), folder.link.data()});
    }
  }
  return found;
}

std::vector<RingFolder> AllRingFolders(const Path& run) {
  std::vector<RingFolder> found = RingFoldersOfThisHost(run);
  for (const Path& entry : ListBySuffix(run, "")) {
    const auto is_entry = [&entry](const RingFolder& known) {
      return known.link.filename() == entry.filename();
    };
    if (entry.filename().native().starts_with(protocol::kRingFolderPrefix) &&
        std::none_of(found.begin(), found.end(), is_entry)) {
      found.push_back(FollowLink(entry));
    }
  }
  return found;
}

}  // namespace vramtrace
