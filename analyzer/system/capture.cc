#include "system/capture.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/argument_list.h"
#include "base/error.h"
#include "base/file.h"
#include "base/retry.h"

extern "C" char** environ;

namespace vramtrace {
namespace {

// Output goes to an unlinked file. Reading a pipe to its end would wait for every process that the
// program leaves running.
File UnlinkedFile() {
  std::string path = std::filesystem::temp_directory_path() / "vramtrace-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) throw SystemError("create", path);
  unlink(path.c_str());
  return {path, descriptor, nullptr};
}

}  // namespace

Captured Capture(const std::vector<std::string>& command) {
  const File output = UnlinkedFile();
  const File errors = UnlinkedFile();
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors.descriptor(), STDERR_FILENO);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, command.front().c_str(), &files, nullptr,
                                ArgumentPointers(command).data(), environ);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  if (error != 0) throw SystemError("run", command.front());
  int status = 0;
  Uninterrupted([&] { return waitpid(pid, &status, 0); });
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output.ReadAt(0, output.Size()),
          errors.ReadAt(0, errors.Size())};
}

}  // namespace vramtrace
