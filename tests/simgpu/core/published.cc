#include "core/published.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include "core/machine.h"

namespace simgpu {
namespace {

// One more than the bytes, so that 0 can mean a board that is not in use.
using Page = std::array<std::atomic<uint64_t>, kMaxDevices>;

constexpr uint32_t kHostPidOffset = 5'000'000;  // Above any real pid.

const char* Folder() { return std::getenv("SIMGPU_STATE"); }

bool PidsAre(std::string_view mode) {
  const char* text = std::getenv("SIMGPU_PIDS");
  return text != nullptr && text == mode;
}

// The mapping keeps the file locked, until this process ends or calls exec. That is how readers
// tell that it lives.
Page* CreatePage() {
  std::string path = std::string(Folder()) + '/' + std::to_string(getpid()) + ".XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) return nullptr;
  void* page = MAP_FAILED;
  if (ftruncate(file, sizeof(Page)) == 0 && flock(file, LOCK_EX) == 0) {
    page = mmap(nullptr, sizeof(Page), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  close(file);
  if (page == MAP_FAILED) return nullptr;
  madvise(page, sizeof(Page), MADV_DONTFORK);
  return static_cast<Page*>(page);
}

uint64_t ReadEntry(int folder, const char* name, int board) {
  const int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  uint64_t entry = 0;
  const bool alive = flock(file, LOCK_SH | LOCK_NB) != 0;
  if (!alive || pread(file, &entry, sizeof(entry), board * off_t{sizeof(entry)}) <= 0) entry = 0;
  close(file);
  return entry;
}

}  // namespace

bool PublishingIsWanted() { return Folder() != nullptr; }

void Publish(int board, std::optional<uint64_t> bytes) {
  static pid_t owner = 0;
  static Page* page = nullptr;
  if (owner != getpid()) {
    owner = getpid();
    page = CreatePage();
  }
  if (page != nullptr) page->at(board) = bytes ? *bytes + 1 : 0;
}

std::vector<BoardUser> UsersOf(int board) {
  DIR* folder = Folder() != nullptr ? opendir(Folder()) : nullptr;
  if (folder == nullptr) return {};
  std::map<uint32_t, uint64_t> bytes_by_pid;
  while (const dirent* file = readdir(folder)) {
    const auto pid = static_cast<uint32_t>(std::strtoul(file->d_name, nullptr, 10));
    const uint64_t entry = pid != 0 ? ReadEntry(dirfd(folder), file->d_name, board) : 0;
    if (entry != 0) bytes_by_pid[PidsAre("host") ? pid + kHostPidOffset : pid] += entry - 1;
  }
  closedir(folder);
  std::vector<BoardUser> users;
  users.reserve(bytes_by_pid.size());
  for (const auto& [pid, bytes] : bytes_by_pid) users.push_back({pid, bytes});
  return users;
}

uint64_t BytesUsedOn(int board) {
  uint64_t bytes = 0;
  for (const BoardUser& user : UsersOf(board)) bytes += user.bytes;
  return bytes;
}

bool KnowsBytesOfProcesses() { return !PidsAre("none"); }

bool ProcessesAreMpsClients() { return PidsAre("mps"); }

void ServeMonitorCall() {
  const char* milliseconds = std::getenv("SIMGPU_MONITOR_MS");
  if (milliseconds == nullptr || Folder() == nullptr) return;
  usleep(static_cast<useconds_t>(1000 * std::strtoul(milliseconds, nullptr, 10)));
  const std::string path = std::string(Folder()) + "/monitor-calls";
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return;
  [[maybe_unused]] const ssize_t written = write(file, ".", 1);
  close(file);
}

}  // namespace simgpu
