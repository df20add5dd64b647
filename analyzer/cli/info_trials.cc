#include "cli/info_trials.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "launch/installation.h"
#include "system/capture.h"
#include "views/json_parts.h"
#include "vramtrace.h"

namespace vramtrace {
namespace {

using json::Json;

// It tells what it learns as it goes, in case it then crashes.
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

// The launcher's first warning, or else the program's last words before the summary.
std::string Complaint(const std::string& errors) {
  std::istringstream lines(errors);
  std::string last;
  for (std::string line; std::getline(lines, line);) {
    constexpr std::string_view kOurs = "vramtrace: ";
    const bool heads_summary = line.ends_with(')') && line.find("pid ") != std::string::npos;
    if (line.starts_with(kOurs) && heads_summary) break;
    if (line.starts_with(kOurs)) return line.substr(kOurs.size());
    if (line.find("Error") != std::string::npos) last = line;
  }
  return last;
}

struct Traced {
  Traced(const Path& runs, const std::vector<std::string>& command) {
    std::vector<std::string> words = {InstalledCommand(), "run", "-o", runs, "--"};
    words.insert(words.end(), command.begin(), command.end());
    program = Capture(words);
    const Captured live = Capture({InstalledCommand(), "live", "--json", "--all", runs});
    if (live.status == 0) view = Json::parse(live.output);
  }

  std::string Note() const { return view["notes"].empty() ? "" : view["notes"].front(); }

  template <typename Predicate>
  void Judge(Trial& trial, Predicate is_expected) const {
    trial.works = std::any_of(view["blocks"].begin(), view["blocks"].end(), is_expected);
    if (*trial.works) return;
    trial.problem = Complaint(program.errors);
    if (trial.problem.empty()) trial.problem = Note();
    if (trial.problem.empty()) trial.problem = "its trace lacks a block that it allocated";
  }

  Captured program;
  Json view = {{"blocks", Json::array()}, {"notes", Json::array()}};
};

Trial TryNative(const Path& folder) {
  const Traced traced(folder / "native", {InstalledCommand(), "info", kNativeTrialOption});
  Trial trial;
  traced.Judge(trial, [](const Json& block) { return block["bytes"] == 1; });
  for (const std::string note : traced.view["notes"]) {
    if (note.find("libunwind") != std::string::npos) trial = {.works = false, .problem = note};
  }
  return trial;
}

bool IsProgram(const std::string& name) {
  const auto runs = [](const Path& path) {
    return access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path);
  };
  if (name.find('/') != std::string::npos) return runs(name);
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (runs(Path(folder) / name)) return true;
  }
  return false;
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
  const Json facts = FactsIn(traced.program.output);
  trials.python_path = facts.value("path", python);
  trials.python.version = facts.value("python", "");
  traced.Judge(trials.python, [&script](const Json& block) { return block["file"] == script; });
  if (!facts.value("has_torch", false)) return;
  trials.torch.version = facts.value("torch", "");
  trials.torch_backend = facts.value("backend", "");
  if (facts.contains("sees_gpu")) trials.torch_sees_gpu = facts["sees_gpu"].get<bool>();
  traced.Judge(trials.torch, [](const Json& block) {
    return block["shape"] == Json{7, 11} && block["dtype"] == "float16";
  });
}

}  // namespace

void AllocateOnce() {
  static char block = 0;
  vramtrace_pool_alloc("trial", "cpu", &block, 1);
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
