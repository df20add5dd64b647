#include "recorder/process_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>

#include "base/system.h"
#include "protocol/ring.h"
#include "protocol/run_folder.h"
#include "recorder/config.h"
#include "recorder/os.h"

namespace vramtrace::shim {
namespace {

using protocol::FormatPath;
using protocol::ProcessPage;

protocol::RingFolder g_folder;
protocol::PathBuffer g_path;
std::array<char, 32> g_stem;

// Blocks are reserved up front: on a full disk, writing to a hole would raise SIGBUS.
bool Reserve(int file, size_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
    errno = EFBIG;  // Trying would raise SIGXFSZ.
    return false;
  }
  return os::Preallocate(file, bytes);
}

bool Lock(int file) {
  while (flock(file, LOCK_EX) != 0) {
    if (errno != EINTR) return false;
  }
  return os::KeepLock(file);
}

enum class Locking { kNone, kForLife };

// Creates the file at g_path.
void* CreateMappedFile(size_t bytes, Locking locking) {
  const int file = open(g_path.data(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return nullptr;
  void* mapping = MAP_FAILED;
  if ((locking == Locking::kNone || Lock(file)) && Reserve(file, bytes)) {
    mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  const KeepErrno cause;
  close(file);
  if (mapping == MAP_FAILED) {
    unlink(g_path.data());
    return nullptr;
  }
  // A forked child must neither write to it nor keep its lock.
  os::KeepFromChildren(mapping, bytes);
  return mapping;
}

// The empty trace holds the name against an exec, a reused id and other hosts.
bool ClaimStem() {
  for (int attempt = 1;; ++attempt) {
    if (attempt == 1) {
      std::snprintf(g_stem.data(), g_stem.size(), "pid%d", getpid());
    } else {
      std::snprintf(g_stem.data(), g_stem.size(), "pid%d-%d", getpid(), attempt);
    }
    if (!FormatPath(g_path, "%s/%s%s", config().run.data(), g_stem.data(),
                    protocol::kTraceSuffix)) {
      return false;
    }
    const int file = open(g_path.data(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0) return close(file) == 0;
    if (errno != EEXIST) return false;
  }
}

int32_t Rank() {
  for (const char* variable :
       {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* text = protocol::Setting(variable);
    if (text == nullptr) continue;
    char* end = nullptr;
    const int64_t rank = std::strtoll(text, &end, 10);
    if (*end == '\0' && rank >= 0 && rank <= INT32_MAX) return static_cast<int32_t>(rank);
  }
  return protocol::kNoRank;
}

void ReadCommand(ProcessPage& page) {
  const size_t length = os::ReadArguments({page.command.data(), page.command.size() - 1});
  if (length > 0) std::replace(page.command.data(), page.command.data() + length - 1, '\0', ' ');
}

void Describe(ProcessPage& page) {
  page.ring_bytes = config().ring_bytes;
  page.start_unix_us = static_cast<int64_t>(Microseconds(CLOCK_REALTIME));
  page.pid = getpid();
  page.rank = Rank();
  gethostname(page.host.data(), page.host.size() - 1);
  if (getcwd(page.directory.data(), page.directory.size()) == nullptr) page.directory[0] = '\0';
  ReadCommand(page);
  page.magic.store(protocol::kProcessPageMagic, std::memory_order_release);
}

}  // namespace

ProcessPage* CreateProcessPage() {
  g_path = config().run;
  errno = ENOENT;
  if (g_path[0] == '\0' || !protocol::CreateRunFolder(g_path) || !ClaimStem()) return nullptr;
  // A collector that has run out of work removes the ring folder, perhaps at this very moment.
  constexpr int kAttempts = 8;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (protocol::CreateRingFolder(g_folder, config().run.data()) &&
        FormatPath(g_path, "%s/%s%s", RingFolderPath(), g_stem.data(), protocol::kPageSuffix)) {
      void* mapping = CreateMappedFile(sizeof(ProcessPage), Locking::kForLife);
      if (auto* page = static_cast<ProcessPage*>(mapping)) {
        Describe(*page);
        return page;
      }
    }
    if (errno != ENOENT) break;
  }
  return nullptr;
}

void* CreateRingFile(uint64_t number) {
  if (!protocol::FormatRingPath(g_path, RingFolderPath(), g_stem.data(), number)) return nullptr;
  return CreateMappedFile(RingFileBytes(), Locking::kNone);
}

size_t RingFileBytes() { return protocol::kRingHeaderBytes + config().ring_bytes; }

const char* RingFolderPath() { return g_folder.path.data(); }

}  // namespace vramtrace::shim
