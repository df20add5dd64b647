#include "top/top.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "command/output.h"
#include "command/view_options.h"
#include "format/terminal.h"
#include "host/settings.h"
#include "run/walk_request.h"
#include "top/console.h"
#include "top/screen.h"

namespace vramtrace::top {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(500);
constexpr std::chrono::milliseconds kLongestRead(200);
constexpr std::string_view kKeys =
    "  q quit   s by size   g by growth   w what keeps it   up/down choose a device";

bool LocaleHasUnicode() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const char* value = protocol::Setting(name)) {
      return absl::AsciiStrToLower(value).find("utf") != std::string::npos;
    }
  }
  return false;
}

// An arrow comes as an escape sequence that ends in A or B. Returns false to quit.
bool Obey(const std::string& keys, const std::vector<Job::Row>& devices, Screen& screen) {
  const size_t rows = devices.size();
  for (const char key : keys) {
    if (key == 'q') return false;
    if (key == 's' || key == 'g') screen.by_growth = key == 'g';
    if (key == 's' || key == 'g' || key == 'w') screen.by_keeper = key == 'w';
    if (rows == 0) continue;
    if (key == 'w')
      AskForWalk(devices[screen.chosen % rows].process->analysis().trace,
                 protocol::WalkRequest::kDemanded);
    if (key == 'B' || key == 'j' || key == '\t') screen.chosen = (screen.chosen + 1) % rows;
    if (key == 'A' || key == 'k') screen.chosen = (screen.chosen + rows - 1) % rows;
  }
  return true;
}

void Interact(Job& job, Screen& screen) {
  Console console;
  while (true) {
    job.CatchUp(Clock::now() + kLongestRead);
    std::tie(screen.columns, screen.rows) = Console::Size();
    screen.rows = std::max<size_t>(screen.rows - 1, 1);
    if (job.state() == Job::kOver) return;
    std::vector<std::string> lines = DrawJob(job, screen);
    lines.resize(screen.rows);
    lines.emplace_back(kKeys.substr(0, screen.columns));
    Console::Show(lines);
    const std::optional<std::string> keys = console.WaitForKeys(
        job.state() == Job::kCatchingUp ? 0 * kRedrawInterval : kRedrawInterval);
    if (!keys || !Obey(*keys, job.Rows(), screen)) return;
  }
}

}  // namespace
}  // namespace vramtrace::top

int vramtrace::TopCommand(CommandLine& line) {
  ViewOptions options(line, {.at = ViewTakes::kNoMoment, .json = false});
  Output output;
  top::Screen screen{.has_unicode = top::LocaleHasUnicode(), .style = output.style()};
  bool once = false;
  line.AddFlag("--growth", screen.by_growth, "List the lines by growth, not by size");
  line.AddFlag("--once", once, "Print one screen and exit, as off a terminal");
  if (!options.Parse()) return 0;

  top::Job job(options.FindRun(), options.selection);
  if (IsTerminal(stdout) && !once) {
    top::Interact(job, screen);
  } else {
    if (IsTerminal(stdout)) screen.columns = top::Console::Size().first;
    job.CatchUp(top::Clock::time_point::max());
  }
  return output.Finish(absl::StrJoin(top::DrawJob(job, screen), "\n") + '\n');
}
