// What each command's --help ends with. test_command_line.py runs every line.
#pragma once

#include <fmt/format.h>

#include <array>
#include <string>
#include <string_view>

namespace vramtrace {

// `command` is like "vramtrace diff". Empty if it has none.
inline std::string ExamplesOf(const std::string& command) {
  struct Example {
    std::string_view words;
    std::string_view purpose;
  };
  constexpr auto kExamples = std::to_array<Example>({
      {"vramtrace run python train.py", "the options end where the command begins"},
      {"vramtrace run -o runs --ops python train.py", "with PyTorch's operators, into runs"},
      {"vramtrace summary", "the newest run"},
      {"vramtrace summary --fail-over 2GiB", "a budget, for CI"},
      {"vramtrace lines --device cuda:0", "one device"},
      {"vramtrace lines --mine transformers", "look inside a library"},
      {"vramtrace log --min-size 1MiB", "large blocks alone"},
      {"vramtrace live --at peak --by line", "who holds the peak"},
      {"vramtrace leaks --all", "every suspect"},
      {"vramtrace stats --at peak", "fragmentation at the peak"},
      {"vramtrace diff", "the two newest runs"},
      {"vramtrace diff --fail-over 5%", "fail if the peak grew"},
      {"vramtrace diff --markdown -o comment.md", "for a pull request"},
      {"vramtrace report", "writes vramtrace-report.html"},
      {"vramtrace report --device cuda:0 -o gpu.html", "one device, in more detail"},
      {"vramtrace top --growth", "what grows right now"},
      {"vramtrace export --to perfetto", "writes vramtrace.pftrace"},
      {"vramtrace export --to folded --at peak", "for flamegraph.pl or speedscope"},
      {"vramtrace collect", "the newest run"},
      {"vramtrace info --python .venv/bin/python", "try that Python, and its PyTorch"},
  });
  std::string text;
  for (const auto& [words, purpose] : kExamples) {
    if (words == command || words.starts_with(command + ' ')) {
      text += fmt::format("  {:44}  {}\n", words, purpose);
    }
  }
  return text.empty() ? text : "Examples:\n" + text;
}

}  // namespace vramtrace
