// dyld removes DYLD_* from the environment of a program that macOS protects, and so from that of
// all its descendants. /usr/bin/env is one, and is in most scripts' first lines, so its work is
// done here.
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "host/mac_executable.h"
#include "host/run_folder.h"
#include "launch/injection.h"
#include "symbols/paths.h"

namespace vramtrace {
namespace {

using Words = std::vector<std::string>;

constexpr int kMaxLevels = 8;

// As execvp finds it; empty if it does not.
Path FindProgram(const std::string& name) {
  if (name.find('/') != std::string::npos) return access(name.c_str(), X_OK) == 0 ? name : "";
  const char* folders = protocol::Setting("PATH");
  for (const auto folder : absl::StrSplit(folders != nullptr ? folders : "/usr/bin:/bin", ':')) {
    const Path path = Path(folder.empty() ? "." : std::string(folder)) / name;
    std::error_code error;
    if (std::filesystem::is_regular_file(path, error) && access(path.c_str(), X_OK) == 0)
      return path;
  }
  return {};
}

// What the kernel would run for the command, with the program's path first.
Words Expand(Words command) {
  command.front() = FindProgram(command.front());
  const protocol::ExecutableHead head(command.front().c_str());
  Words words =
      absl::StrSplit(std::string(head.shebang()), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

// Takes off one env, unless it is asked for more than to set variables that play no part here.
bool SkipEnv(Injection& injection) {
  const Words words = Expand(injection.command);
  if (words.front() != "/usr/bin/env") return false;
  auto first = words.begin() + 1;
  if (first != words.end() && *first == "-S") ++first;
  auto program = first;
  for (; program != words.end(); ++program) {
    if (StartsWithAny(*program, {"-", "PATH=", "DYLD_"})) return false;
    // -S gives these a meaning.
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
