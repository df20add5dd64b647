#include "recorder/process_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>

#include "base/system.h"
#include "host/masked_command.h"
#include "protocol/ring.h"
#include "recorder/config.h"
#include "recorder/directories.h"
#include "recorder/os.h"

namespace vramtrace::shim {
namespace {

using protocol::FormatPath;
using protocol::ProcessPage;

// A place has ample room if this many rings fit in it.
constexpr uint64_t kRingsOfRoom = 4;

protocol::PathBuffer g_run;
protocol::RingFolder g_folder;
protocol::PathBuffer g_path;
std::array<char, 128> g_stem;
bool g_has_rank = false;
bool g_is_ray_worker = false;

// The largest file that this process may write. Going beyond it raises SIGXFSZ.
uint64_t FileSizeLimit() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

// Blocks are reserved up front: on a full disk, writing to a hole would raise SIGBUS.
bool Reserve(int file, size_t bytes) {
  errno = EFBIG;
  return bytes <= FileSizeLimit() && os::Preallocate(file, bytes);
}

bool Lock(int file) {
  while (flock(file, LOCK_EX) != 0) {
    if (errno != EINTR) return false;
  }
  // A collector removes a page that stays blank and unlocked, so this one may be gone by now.
  struct stat status{};
  errno = ENOENT;
  return fstat(file, &status) == 0 && status.st_nlink > 0 && os::KeepLock(file);
}

enum class Locking { kNone, kForLife };

// Creates the file at g_path and maps it. Returns null on failure.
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
  // A forked child must neither write to the file nor keep its lock.
  os::KeepFromChildren(mapping, bytes);
  return mapping;
}

bool CreateEmptyFile(const char* suffix) {
  if (!FormatPath(g_path, "%s/%s%s", g_run.data(), g_stem.data(), suffix)) return false;
  const int file = open(g_path.data(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return file >= 0 && close(file) == 0;
}

// The rank is read again, since a program may have set its own. If it has cleared the variable, the
// rank from its start is used.
int32_t Rank() {
  const int32_t rank = protocol::Rank();
  return rank != protocol::kNoRank ? rank : config().rank;
}

// Chooses the stem of this process's file names, and reserves it by creating an empty trace. The
// same pid can come again after an exec, when ids are reused, or on another host.
bool ClaimStem() {
  protocol::HostName host = protocol::ThisHost();
  host[std::strcspn(host.data(), ".")] = '\0';
  size_t length = 0;
  const auto put = [&length](const char* format, auto... values) {
    return static_cast<size_t>(
        std::snprintf(&g_stem[length], g_stem.size() - length, format, values...));
  };
  if (Rank() >= 0) length += put("%s%d-%s-", protocol::kRankPrefix, Rank(), host.data());
  length += put("pid%d", getpid());
  for (int attempt = 2; !CreateEmptyFile(protocol::kTraceSuffix); ++attempt) {
    if (errno != EEXIST) {
      ForgetStem();
      return false;
    }
    put("-%d", attempt);
  }
  return true;
}

bool JoinRun() {
  const auto enter = [] {
    return protocol::EnterRun(g_run, config().job_identity, g_path) && ClaimStem();
  };
  g_run = config().run;
  errno = ENOENT;
  if (g_run[0] == '\0') return false;
  if (enter()) return true;
  const int cause = errno;
  if (!protocol::IsStorageFault(cause) || !protocol::NameSpareRun(g_run, config().run.data()) ||
      !enter()) {
    g_run = config().run;
    errno = cause;
    return false;
  }
  if (ShouldWarn()) {
    Warn("cannot write to %s: %s; recording in %s instead", config().run.data(),
         std::strerror(cause), g_run.data());
  }
  return true;
}

void ReadCommand(ProcessPage& page) {
  static decltype(page.command) words;
  const size_t length = os::ReadArguments({words.data(), words.size() - 1});
  words[length] = '\0';
  // A program that has rewritten its title has all its words in the first argument, joined by
  // spaces.
  const bool is_joined = config().keeps_command || (std::strchr(words.data(), ' ') != nullptr &&
                                                    access(words.data(), F_OK) != 0);
  const char separator = is_joined ? ' ' : '\0';
  std::replace(words.data(), words.data() + length, '\0', separator);
  protocol::Text command(words.data(), length);
  protocol::TextWriter out({page.command.data(), page.command.size() - 1});
  if (config().keeps_command) {
    page.command_form = protocol::CommandForm::kKept;
    return out.Put(protocol::Slice(command, 0, command.find_last_not_of(' ') + 1));
  }
  page.command_form = protocol::CommandForm::kMasked;
  // If the command was cut short, its last word is dropped: the start of a secret can look
  // harmless.
  if (length == words.size() - 1) command = protocol::Slice(command, 0, command.rfind(separator));
  command = protocol::Slice(command, 0, command.find_last_not_of(separator) + 1);
  protocol::CommandMasker::Mask(command, separator, out);
}

void Describe(ProcessPage& page) {
  page.start_unix_us = static_cast<int64_t>(Microseconds(CLOCK_REALTIME));
  page.loaded_unix_us = config().loaded_unix_us;
  page.pid = getpid();
  page.rank = Rank();
  g_has_rank = page.rank != protocol::kNoRank;
  g_is_ray_worker = protocol::IsRayWorker();
  gethostname(page.host.data(), page.host.size() - 1);
  std::snprintf(page.directory.data(), page.directory.size(), "%s", FirstDirectory());
  ReadCommand(page);
  page.magic.store(protocol::kProcessPageMagic, std::memory_order_release);
}

// The configured ring size, halved until a ring fits in `room` or has the smallest size.
uint64_t RingBytesWithin(uint64_t room) {
  uint64_t bytes = config().ring_bytes;
  while (bytes > protocol::kMinRingBytes && protocol::kRingHeaderBytes + bytes > room) bytes /= 2;
  return bytes;
}

// Removes the ring folder if it is empty and no collector has locked it.
void RemoveUnusedFolder() {
  const KeepErrno cause;
  const int lock = open(g_folder.path.data(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return;
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
    protocol::RemoveRingFolder(g_folder.path.data(), g_folder.link.data());
  }
  close(lock);
}

enum class Room { kAmple, kAny };

ProcessPage* CreatePageInFolder(Room room) {
  if (!protocol::CreateRingFolder(g_folder)) return nullptr;
  const uint64_t wanted = RingBytesWithin(FileSizeLimit());
  const uint64_t fitting =
      RingBytesWithin(protocol::FreeBytes(g_folder.path.data()) / kRingsOfRoom);
  errno = ENOSPC;
  if ((room == Room::kAmple && fitting < wanted) ||
      !FormatPath(g_path, "%s/%s%s", g_folder.path.data(), g_stem.data(), protocol::kPageSuffix)) {
    return nullptr;
  }
  auto* page = static_cast<ProcessPage*>(CreateMappedFile(sizeof(ProcessPage), Locking::kForLife));
  if (page != nullptr) page->ring_bytes = std::min(wanted, fitting);
  return page;
}

ProcessPage* CreatePage(Room room) {
  // A collector that has run out of work removes the ring folder, perhaps at this very moment.
  constexpr int kAttempts = 8;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (ProcessPage* page = CreatePageInFolder(room)) return page;
    if (errno != ENOENT) break;
  }
  RemoveUnusedFolder();
  return nullptr;
}

ProcessPage* CreatePageInBestPlace() {
  static protocol::PathBuffer best;
  int cause = 0;
  for (const Room room : {Room::kAmple, Room::kAny}) {
    for (const protocol::RingPlace place : protocol::kRingPlaces) {
      if (!protocol::NameRingFolder(g_folder, place, g_run.data(), config().ring_dir)) continue;
      if (ProcessPage* page = CreatePage(room)) {
        if (cause != 0 && std::strcmp(best.data(), g_folder.path.data()) != 0 && ShouldWarn()) {
          Warn("cannot keep events in %s: %s; they wait in %s instead", best.data(),
               std::strerror(cause), g_folder.path.data());
        }
        return page;
      }
      if (cause != 0) continue;
      cause = errno;
      best = g_folder.path;
    }
  }
  if (cause != 0) errno = cause;
  return nullptr;
}

}  // namespace

ProcessPage* CreateProcessPage(int32_t forked_from) {
  if (g_stem[0] == '\0' && !JoinRun()) return nullptr;
  ProcessPage* page = CreatePageInBestPlace();
  if (page == nullptr) return nullptr;
  page->forked_from = forked_from;
  Describe(*page);
  return page;
}

void* CreateRingFile(const ProcessPage& page, uint64_t number) {
  if (!protocol::FormatRingPath(g_path, g_folder.path.data(), g_stem.data(), number))
    return nullptr;
  return CreateMappedFile(protocol::kRingHeaderBytes + page.ring_bytes, Locking::kNone);
}

std::optional<int32_t> TakeLateRank() {
  const int32_t rank = g_has_rank ? protocol::kNoRank : Rank();
  if (rank == protocol::kNoRank) return std::nullopt;
  g_has_rank = true;
  return rank;
}

bool ExitStatusTellsOutcome() { return !g_is_ray_worker; }

void NoteLostEvents(uint64_t count) {
  std::array<char, 32> suffix{};
  std::snprintf(suffix.data(), suffix.size(), "%s%" PRIu64, protocol::kLossInfix, count);
  if (g_stem[0] != '\0') CreateEmptyFile(suffix.data());
}

void ForgetStem() { g_stem[0] = '\0'; }

const char* RunPath() { return g_run.data(); }

const char* Stem() { return g_stem.data(); }

const protocol::RingFolder& RingFolder() { return g_folder; }

bool ShouldWarn() {
  const KeepErrno cause;
  return protocol::IsFirstToWarn(g_run.data());
}

}  // namespace vramtrace::shim
