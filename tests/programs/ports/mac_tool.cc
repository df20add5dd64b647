// Runs the analyzer's macOS code on Linux.
//
//   mac_tool run COMMAND...             the launcher
//   mac_tool symbols FILE UUID ADDRESS  prints "FUNCTION FILE:LINE" for each frame at that address
//   mac_tool remove-shim LIST           what the shim leaves of DYLD_INSERT_LIBRARIES
#include <absl/strings/escaping.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "host/mac_executable.h"
#include "launch/child.h"
#include "launch/run_command.h"
#include "symbols/symbolizer.h"

namespace vramtrace {
namespace {

int Main(const std::vector<std::string>& words) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("vramtrace"));
  if (words.at(0) == "run") return RunCommand({words.begin() + 1, words.end()});
  if (words.at(0) == "remove-shim") {
    std::string kept = words.at(1);
    protocol::RemoveShim(words.at(1).c_str(), kept.data());
    std::puts(kept.c_str());
    return 0;
  }
  Symbolizer symbolizer;
  const Module module{words.at(1), absl::HexStringToBytes(words.at(2))};
  for (auto address = words.begin() + 3; address != words.end(); ++address) {
    for (const Symbol& symbol :
         symbolizer.LookUp(module, std::stoull(*address, nullptr, 16), 0).symbols) {
      fmt::print("{} {}:{}\n", symbol.function, symbol.file, symbol.line);
    }
  }
  return 0;
}

}  // namespace
}  // namespace vramtrace

int main(int argc, char** argv) try {
  return vramtrace::Main({argv + 1, argv + argc});
} catch (const vramtrace::LaunchError& error) {
  return error.exit_status();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
