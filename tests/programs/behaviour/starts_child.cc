// starts_child WAY [ENTRY...]: starts a copy of itself in that way, with only those variables. The
// copy prints its environment, allocates, and starts a third with the same.
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <string>

#include "allocate.h"

namespace {

void Exec(const std::string& way, char* const* copy, char** given) {
  if (way == "execve") execve(copy[0], copy, given);
  if (way == "execvpe") execvpe(copy[0], copy, given);
  if (way == "execle") execle(copy[0], copy[0], copy[1], nullptr, given);
  if (way == "fexecve") fexecve(open(copy[0], O_RDONLY | O_CLOEXEC), copy, given);
  if (way == "execveat") execveat(open("/", O_PATH | O_CLOEXEC), copy[0] + 1, copy, given, 0);
  if (way == "execv") execv(copy[0], copy);
  if (way == "execvp") execvp(copy[0], copy);
  if (way == "execl") execl(copy[0], copy[0], copy[1], nullptr);
  if (way == "execlp") execlp(copy[0], copy[0], copy[1], nullptr);
  Must(errno);
}

void Start(const std::string& way, std::array<char*, 3> copy, char** given) {
  std::fflush(stdout);
  const std::string command = "echo \"$0's\"; '" + std::string(copy[0]) + "' " + copy[1];
  pid_t child = 0;
  // NOLINTBEGIN(bugprone-command-processor,bugprone-unsafe-functions)
  if (way == "system") return Must(system(command.c_str()));
  if (way == "popen") return Must(pclose(popen(command.c_str(), "w")));
  if (way == "posix_spawn") {
    Must(posix_spawn(&child, copy[0], nullptr, nullptr, copy.data(), given));
  } else if (way == "posix_spawnp") {
    Must(posix_spawnp(&child, copy[0], nullptr, nullptr, copy.data(), given));
  } else if (way != "vfork") {
    Exec(way, copy.data(), given);
  } else if (child = vfork(); child == 0) {
    execve(copy[0], copy.data(), given);
    _exit(1);
  }
  // NOLINTEND(bugprone-command-processor,bugprone-unsafe-functions)
  MustSucceed(child);
}

}  // namespace

int main(int /*argc*/, char** argv, char** environment) {
  const std::string way = argv[1];
  std::string next = way == "second" ? "third" : "second";
  if (way == "second" || way == "third") {
    for (char** entry = environment; *entry != nullptr; ++entry) std::puts(*entry);
    Allocate(Expect("cuda:0", 5));
    if (way == "second") Start("execv", {argv[0], next.data()}, environ);
    return 0;
  }
  Must(clearenv());
  for (char** entry = argv + 2; *entry != nullptr; ++entry) Must(putenv(*entry));
  Allocate(Expect("cuda:0", 3));
  Start(way, {argv[0], next.data()}, argv + 2);
  Allocate(Expect("cuda:0", 7));
  return 0;
}
