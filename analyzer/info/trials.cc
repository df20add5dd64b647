#include "info/trials.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "analysis/snapshot.h"
#include "base/error.h"
#include "format/json.h"
#include "format/names.h"
#include "format/notes.h"
#include "host/path_search.h"
#include "host/settings.h"
#include "launch/installation.h"
#include "launch/run_command.h"
#include "system/capture.h"
#include "vramtrace.h"

namespace vramtrace {
namespace {

using json::Json;

// The script prints each fact as it learns it, in case it then crashes.
constexpr const char* kScript = R"(import ctypes, importlib.util, json, platform, sys
def tell(**facts):
    print("\nfacts", json.dumps(facts), flush=True)
tell(python=platform.python_version(), path=sys.executable)
tell(has_torch=importlib.util.find_spec("torch") is not None)
word, text = ctypes.c_size_t, ctypes.c_char_p
hooks = (word * 2).in_dll(ctypes.CDLL(None), "vramtrace_hooks")
ctypes.PYFUNCTYPE(None, text, text, word, word)(hooks[1])(b"trial", b"cpu", 4096, 1)
import torch
mps = torch.backends.mps
built = "rocm" if torch.version.hip else "cuda" if torch.version.cuda else "cpu"
tell(torch=torch.__version__, backend="metal" if mps.is_built() else built)
kept = torch.empty(7, 11, dtype=torch.float16)
tell(sees_gpu=torch.cuda.is_available() or mps.is_available())
)";

class Scratch {
 public:
  Scratch() {
    std::string path = std::filesystem::temp_directory_path() / "vramtrace-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) throw SystemError("create", path);
    path_ = std::filesystem::canonical(path);
  }
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const Path& path() const { return path_; }

 private:
  Path path_;
};

// vramtrace's first warning, or else the last error of Python's.
std::string Complaint(const std::string& errors) {
  constexpr std::string_view kOurs = "vramtrace: ";
  std::istringstream lines(errors);
  std::string last;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kOurs)) return line.substr(kOurs.size());
    if (line.find("Error") != std::string::npos) last = line;
  }
  return last;
}

// A program that has run under the launcher.
class Traced {
 public:
  Traced(const Path& runs, const Words& command) {
    Words words = {InstalledCommand(), kTrialCommand, runs};
    words.insert(words.end(), command.begin(), command.end());
    program_ = Capture(words);
    // If the launcher failed before it made a run, its errors tell why.
    if (!ListRuns(runs).empty()) analysis_ = Analyze(FindRun(runs), {});
  }

  const std::string& output() const { return program_.output; }

  // Tracing works if `is_expected(block, replay)` holds for a block that the program left alive.
  template <typename Predicate>
  void Judge(Trial& trial, Predicate is_expected) const {
    trial.works = false;
    for (const Snapshot& snapshot : TakeSnapshots(analysis_, {}, Helpers::kInclude)) {
      for (const Block& block : snapshot.blocks) {
        if (is_expected(block, snapshot.replay())) trial.works = true;
      }
    }
    if (trial.works == true) return;
    trial.problem = Complaint(program_.errors);
    if (!trial.problem.empty()) return;
    const std::vector<std::string> notes = Notes(analysis_);
    trial.problem = notes.empty() ? "its trace lacks a block that it allocated" : notes.front();
  }

 private:
  Captured program_;
  Analysis analysis_;
};

Trial TryNative(const Path& folder) {
  Trial trial;
  // Without its unwinder, the shim records the direct caller alone.
  Traced(folder / "native", {InstalledCommand(), kTrialCommand})
      .Judge(trial, [](const Block& block, const Replay& replay) {
        const std::vector<StackEntry> stack = replay.catalog().Stack(block.native_stack);
        return block.bytes == 1 && !stack.empty() && stack.front().offset != stack.back().offset;
      });
  return trial;
}

bool IsProgram(const std::string& name) {
  protocol::PathBuffer path{};
  return protocol::FindProgram(name.c_str(), path);
}

std::string DefaultPython() {
  for (Path folder = InstalledCommand(); folder.has_relative_path();) {
    folder = folder.parent_path();
    const auto has = [&folder](const char* name) {
      return access((folder / name).c_str(), F_OK) == 0;
    };
    // pipx and uv give each tool an environment that holds nothing else.
    if (has("pyvenv.cfg") && !has("pipx_metadata.json") && !has("uv-receipt.toml")) {
      return folder / "bin/python";
    }
  }
  return "python3";
}

Json FactsIn(const std::string& output) {
  Json facts = Json::object();
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    constexpr std::string_view kStart = "facts ";
    if (line.starts_with(kStart)) facts.update(Json::parse(line.substr(kStart.size())));
  }
  return facts;
}

void TryPython(const Path& folder, const std::string& python, Trials& trials) {
  const std::string script = folder / "trial.py";
  File(script, O_WRONLY | O_CREAT).Write(kScript);
  const Traced traced(folder / "python", {python, script});
  const Json facts = FactsIn(traced.output());
  trials.python_path = facts.value("path", python);
  trials.python.version = facts.value("python", "");
  traced.Judge(trials.python, [&script](const Block& block, const Replay& replay) {
    return replay.sites()[block.site].symbol.file == script;
  });
  if (!facts.value("has_torch", false)) return;
  trials.torch.version = facts.value("torch", "");
  trials.torch_backend = facts.value("backend", "");
  if (facts.contains("sees_gpu")) trials.torch_sees_gpu = facts["sees_gpu"].get<bool>();
  traced.Judge(trials.torch, [](const Block& block, const Replay& replay) {
    return FormatShape(replay.catalog().FindShape(block.shape)) == "float16[7, 11]";
  });
}

}  // namespace

int TrialCommand(CommandLine& line) {
  const Words& words = line.words();
  if (words.size() < 2) {
    static char block = 0;
    vramtrace_pool_alloc("trial", "cpu", &block, 1);
    return 0;
  }
  setenv(protocol::kOutVariable, words.front().c_str(), 1);
  return RunCommand({words.begin() + 1, words.end()}, Summary::kOmit);
}

void CheckPython(const std::string& python) {
  if (!IsProgram(python)) throw Error("cannot run {}: there is no such program", python);
}

Trials TryTracing(const std::optional<std::string>& python) {
  const std::string interpreter = python.value_or(DefaultPython());
  const bool has_python = IsProgram(interpreter);
  Trials trials;
  try {
    const Scratch scratch;
    trials.native = TryNative(scratch.path());
    if (has_python) TryPython(scratch.path(), interpreter, trials);
  } catch (const std::exception& error) {
    const Trial untried{.works = false, .problem = fmt::format("not tried: {}", error.what())};
    if (!trials.native.works) trials.native = untried;
    if (has_python) trials.python = untried;
  }
  return trials;
}

}  // namespace vramtrace
