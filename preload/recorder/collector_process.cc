#include "recorder/collector_process.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/system.h"
#include "host/mapped_path.h"
#include "recorder/config.h"
#include "recorder/process_files.h"
#include "recorder/spawn.h"

namespace vramtrace::shim {
namespace {

using protocol::FormatPath;
using protocol::PathBuffer;

// The collector gets only these variables: the program's preloads or library path could break it.
constexpr std::array kPassedOn = {"TZ",
                                  "PATH",
                                  protocol::kMaxSizeVariable,
                                  protocol::kMineVariable,
                                  protocol::kNotMineVariable,
                                  protocol::kNoKeepersVariable,
                                  protocol::kRingDirVariable,
                                  protocol::kNoLogVariable,
                                  protocol::kDebugDirVariable};

constexpr uint64_t kRestartIntervalUs = 1'000'000;

PathBuffer g_command;
std::array<char, 4 * sizeof(PathBuffer)> g_variables;
const char* g_search_path = "";
uint64_t g_restart_at_us = 0;
std::array<char*, kPassedOn.size() + 1> g_environment;

bool TryCommand(const char* folder, size_t length, const char* rest) {
  return FormatPath(g_command, "%.*s/%s", static_cast<int>(length), folder, rest) &&
         access(g_command.data(), X_OK) == 0;
}

// Looks for the vramtrace command beside the shim's folder, and then in the absolute folders of
// PATH.
bool FindCommand() {
  static PathBuffer shim;
  if (protocol::FindMappedPath(reinterpret_cast<uintptr_t>(&FindCommand), shim) &&
      TryCommand(shim.data(), static_cast<size_t>(std::strrchr(shim.data(), '/') - shim.data()),
                 "../bin/vramtrace")) {
    return true;
  }
  for (const char* path = g_search_path; *path != '\0';) {
    const size_t length = std::strcspn(path, ":");
    if (*path == '/' && TryCommand(path, length, "vramtrace")) return true;
    path += length + (path[length] == ':' ? 1 : 0);
  }
  return false;
}

}  // namespace

void KeepCollectorSettings() {
  size_t count = 0;
  char* next = g_variables.data();
  for (const char* name : kPassedOn) {
    const char* value =
        SameText(name, protocol::kRingDirVariable) ? config().ring_dir : protocol::Setting(name);
    const auto room = static_cast<size_t>(g_variables.data() + g_variables.size() - next);
    if (value == nullptr || std::strlen(name) + std::strlen(value) + 2 > room) continue;
    if (SameText(name, "PATH")) g_search_path = next + std::strlen("PATH=");
    g_environment[count++] = next;
    next += std::snprintf(next, room, "%s=%s", name, value) + 1;
  }
}

void PrepareCollector() {
  // A forked child has inherited the command's path.
  if (g_command[0] == '\0' && !FindCommand()) g_command[0] = '\0';
  PrepareSpawn();
}

const char* CommandPath() { return g_command.data(); }

Collector EnsureCollector() {
  const int lock = open(RingFolder().path.data(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return Collector::kUnavailable;
  Collector result = Collector::kAlreadyRunning;
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
    result = g_command[0] == '\0' ? Collector::kUnavailable
                                  : SpawnCollector(g_command.data(), g_environment.data(), lock);
  }
  close(lock);
  return result;
}

void RestartCollector() {
  const uint64_t now = Microseconds(CLOCK_MONOTONIC);
  if (now < g_restart_at_us || AdoptsOrphans()) return;
  g_restart_at_us = now + kRestartIntervalUs;
  EnsureCollector();
}

}  // namespace vramtrace::shim
