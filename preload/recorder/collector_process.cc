#include "recorder/collector_process.h"

#include <fcntl.h>
#include <sys/file.h>

#include "protocol/mapped_path.h"
#include "protocol/run_folder.h"
#include "recorder/process_files.h"
#include "recorder/spawn.h"

namespace vramtrace::shim {
namespace {

using protocol::FormatPath;
using protocol::PathBuffer;

// The collector gets these alone: a preload or a library path could break it.
constexpr std::array kPassedOn = {"TZ", protocol::kMineVariable, protocol::kRingDirVariable};

PathBuffer g_command;
std::array<PathBuffer, kPassedOn.size()> g_variables;
std::array<char*, kPassedOn.size() + 1> g_environment;

bool TryCommand(const char* folder, size_t length, const char* rest) {
  return FormatPath(g_command, "%.*s/%s", static_cast<int>(length), folder, rest) &&
         access(g_command.data(), X_OK) == 0;
}

bool FindCommand() {
  static PathBuffer shim;
  if (protocol::FindMappedPath(reinterpret_cast<uintptr_t>(&FindCommand), shim) &&
      TryCommand(shim.data(), static_cast<size_t>(std::strrchr(shim.data(), '/') - shim.data()),
                 "../bin/vramtrace")) {
    return true;
  }
  for (const char* path = protocol::Setting("PATH"); path != nullptr && *path != '\0';) {
    const size_t length = std::strcspn(path, ":");
    if (*path == '/' && TryCommand(path, length, "vramtrace")) return true;
    path += length + (path[length] == ':' ? 1 : 0);
  }
  return false;
}

}  // namespace

void PrepareCollector() {
  if (g_command[0] != '\0') return;  // Inherited through fork.
  if (!FindCommand()) g_command[0] = '\0';
  size_t count = 0;
  for (const char* name : kPassedOn) {
    const char* value = protocol::Setting(name);
    if (value != nullptr && FormatPath(g_variables[count], "%s=%s", name, value)) {
      g_environment[count] = g_variables[count].data();
      ++count;
    }
  }
  PrepareSpawn();
}

Collector EnsureCollector() {
  const int lock = open(RingFolderPath(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return Collector::kUnavailable;
  Collector result = Collector::kAlreadyRunning;
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
    result = g_command[0] == '\0' ? Collector::kUnavailable
                                  : SpawnCollector(g_command.data(), g_environment.data(), lock);
  }
  close(lock);
  return result;
}

}  // namespace vramtrace::shim
