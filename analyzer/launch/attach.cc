#include "launch/attach.h"

#include <absl/strings/numbers.h>
#include <unistd.h>

#include <csignal>

#include "base/argument_list.h"
#include "base/error.h"
#include "launch/installation.h"
#include "run/find_runs.h"

namespace vramtrace {
namespace {

// Any Python can run this, and only one that has remote_exec goes on.
constexpr const char* kBootstrap = R"(
import runpy, sys
if not hasattr(sys, "remote_exec"):
    sys.stderr.write(
        "vramtrace: process %s runs Python %d.%d, and attach needs 3.14 or later. Call "
        "vramtrace.start() in the program, or start it under vramtrace\n"
        % (sys.argv[2], sys.version_info[0], sys.version_info[1]))
    sys.exit(2)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
)";

// sys.remote_exec works only from the very same version of Python.
Path InterpreterOf(pid_t pid) {
  if (kill(pid, 0) != 0 && errno == ESRCH) throw Error("there is no process {}", pid);
  if (!std::filesystem::exists("/proc/self")) throw Error("attach works only on Linux");
  const Path link = fmt::format("/proc/{}/exe", pid);
  std::error_code error;
  Path program = std::filesystem::read_symlink(link, error);
  if (error) throw Error("cannot look into process {}: {}", pid, error.message());
  if (!program.filename().native().starts_with("python"))
    throw Error("process {} runs {}, and attach is for Python 3.14 or later", pid,
                program.native());
  if (!std::filesystem::equivalent(link, program, error))
    throw Error(
        "the Python of process {} is not at {} here: it was replaced, or is in a container. Run "
        "attach where the process runs",
        pid, program.native());
  return program;
}

}  // namespace

int AttachCommand(CommandLine& line) {
  line.Describe(
      "Start tracing a running Python 3.14 or later, which need not have vramtrace installed.");
  std::string word;
  std::optional<std::string> out;
  line.AddArgument("PID", word, "The process");
  line.AddText("-o,--out", "DIR", out, "The folder for runs (default: vramtrace-runs)");
  if (!line.Parse()) return 0;
  pid_t pid = 0;
  if (word.empty()) throw Error("attach needs the id of a process");
  if (!absl::SimpleAtoi(word, &pid) || pid <= 0)
    throw Error("'{}' is not the id of a process", word);
  if (out && out->empty()) throw Error("--out needs a folder");

  const Words words = {InterpreterOf(pid),
                       "-ISBc",
                       kBootstrap,
                       InstalledPythonPath() / "vramtrace/_attach.py",
                       std::to_string(pid),
                       InstalledShim(),
                       std::filesystem::absolute(out ? Path(*out) : FolderOfRuns())};
  execv(words.front().c_str(), ArgumentPointers(words).data());
  throw SystemError("run", words.front());
}

}  // namespace vramtrace
