// dyld removes DYLD_* from the environment of a program that macOS protects, and so from that of
// all its descendants. /usr/bin/env is such a program, and most scripts start through it. So the
// launcher skips env, and does its work itself.
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "command/command_line.h"
#include "host/mac_executable.h"
#include "host/path_search.h"
#include "host/run_folder.h"
#include "host/text.h"
#include "launch/injection.h"

namespace vramtrace {
namespace {

using protocol::HasAny;
using protocol::StartsWithAny;
// A script's first line can name env, which can name another script, and so on.
constexpr int kMaxLevels = 8;

// The words that the kernel would run: the interpreter from a script's first line, if any, then the
// program's path, which is empty if it is not found, and then the arguments.
Words Expand(Words command) {
  protocol::PathBuffer path{};
  command.front() = protocol::FindProgram(command.front().c_str(), path) ? path.data() : "";
  const protocol::ExecutableHead head(command.front().c_str());
  Words words =
      absl::StrSplit(std::string(head.shebang()), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

// If the command starts with env, replaces it by the program that env would run, and returns true.
// That is done only if env has no option but -S, and sets neither PATH nor a variable of dyld's.
bool SkipEnv(Injection& injection) {
  const Words words = Expand(injection.command);
  if (words.front() != "/usr/bin/env") return false;
  auto first = words.begin() + 1;
  if (first != words.end() && *first == "-S") ++first;
  auto program = first;
  for (; program != words.end(); ++program) {
    if (StartsWithAny(*program, {"-", "PATH=", "DYLD_"})) return false;
    // With -S, env would interpret these characters.
    if (first != words.begin() + 1 && HasAny(*program, {"$", "\"", "'", "\\"})) return false;
    if (program->find('=') == std::string::npos) break;
  }
  if (program == words.end()) return false;
  injection.variables.insert(injection.variables.end(), first, program);
  injection.command.assign(program, words.end());
  return true;
}

bool IsProtected(const Path& program) {
  std::error_code error;
  const std::string path = std::filesystem::canonical(program, error);
  return StartsWithAny(path, {"/bin/", "/sbin/", "/usr/", "/System/"}) &&
         !path.starts_with("/usr/local/");
}

uint32_t CpuOf(const Path& library) {
  uint32_t cpu = 0;
  protocol::ExecutableHead(library.c_str()).ForEachSlice([&cpu](const auto& slice) {
    if (cpu != protocol::kCpuArm64) cpu = slice.cpu;
  });
  return cpu;
}

}  // namespace

const char* ShimFileName() { return "libvramtrace.dylib"; }

Injection Inject(const Path& shim, const Path& run, const Words& command) {
  Injection injection{command, {}};
  for (int level = 0; level < kMaxLevels && SkipEnv(injection);) ++level;
  const std::string program = Expand(injection.command).front();
  if (IsProtected(program)) {
    spdlog::warn(
        "macOS protects {}, so neither it nor what it starts is traced; name the program that uses "
        "the GPU, such as \"$(pyenv which python)\"",
        program);
  } else if (!protocol::AcceptsShim(program.c_str(), CpuOf(shim))) {
    spdlog::warn("{} is built for another processor than {}, so it is not traced", program,
                 shim.native());
  } else {
    injection.Prepend(protocol::kInsertVariable, shim);
    const File marker(run / protocol::kNotLoadedName, O_WRONLY | O_CREAT);
  }
  return injection;
}

void CheckInjection(const Path& run, const Injection& injection) {
  if (unlink((run / protocol::kNotLoadedName).c_str()) != 0) return;
  spdlog::warn(
      "the shim never loaded into {}. If it has the hardened runtime, it needs the entitlements "
      "allow-dyld-environment-variables and disable-library-validation",
      injection.command.front());
}

}  // namespace vramtrace
