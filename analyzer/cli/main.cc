// Finds the command that the first word names, and turns failures into one line and an exit status.
#include <fcntl.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "command/suggestion.h"
#include "launch/child.h"

namespace vramtrace {
namespace {

constexpr int kUsageStatus = 2;

// A word that is near one of ours is still a program, if there is one.
int TraceOrSuggest(const Words& words) {
  Words names;
  for (const Command& command : Commands()) {
    if (!command.purpose.empty()) names.emplace_back(command.name);
  }
  const std::string meant = Suggestion(words.front(), names);
  if (!meant.empty() && words.front().starts_with("--") && words.size() == 1) {
    throw Error("there is no option {}; did you mean vramtrace {}?", words.front(), meant);
  }
  try {
    return Execute(Commands().front(), words);
  } catch (const LaunchError& error) {
    const bool is_here = access(words.front().c_str(), X_OK) == 0;
    if (meant.empty() || words.front().starts_with('-') || is_here) throw;
    spdlog::error("{}; did you mean vramtrace {}?", error.what(), meant);
    return error.exit_status();
  }
}

int Dispatch(const Words& words) {
  if (words.empty()) throw Error("no command to trace (see vramtrace --help)");
  for (const Command& command : Commands()) {
    if (command.name == words.front()) return Execute(command, {words.begin() + 1, words.end()});
  }
  return TraceOrSuggest(words);
}

// A file that we open must not take the number of a closed standard stream. The program still finds
// that stream closed.
void HoldStandardStreams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

int Fail(const std::exception& error, int status) {
  spdlog::error("{}", error.what());
  return status;
}

}  // namespace
}  // namespace vramtrace

int main(int argc, char** argv) try {
  vramtrace::HoldStandardStreams();
  spdlog::set_default_logger(spdlog::stderr_logger_mt("vramtrace"));
  spdlog::set_formatter(vramtrace::PrintableMessages("vramtrace: %v"));
  return vramtrace::Dispatch({argv + 1, argv + argc});
} catch (const vramtrace::LaunchError& error) {
  return vramtrace::Fail(error, error.exit_status());
} catch (const std::exception& error) {
  return vramtrace::Fail(error, vramtrace::kUsageStatus);
}
