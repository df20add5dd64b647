// Where a view's output goes: standard output, or a file that holds nothing but an earlier output
// of the same kind.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "command/command_line.h"
#include "format/terminal.h"

namespace vramtrace {

// How to recognise a kind of file that a view writes, so that no other file is ever written over.
struct OutputKind {
  const char* noun;  // "a report"
  bool (*begins_so)(std::string_view head);
  const char* default_file = nullptr;  // For what a terminal cannot show.
};

// For OutputKind::begins_so. The pattern is a shell's.
bool FirstLineIsLike(std::string_view head, const char* pattern);

void AddOutputOption(CommandLine& line, std::optional<std::string>& path);

// A file is created at the first write, so a view that fails before that leaves an old one whole.
class Output {
 public:
  Output() = default;  // Standard output.
  // `path` is that of -o, where "-" is standard output. Throws if the file's folder is not there,
  // or if it holds anything but an earlier output of this kind.
  Output(const std::optional<std::string>& path, const OutputKind& kind);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  Style style() const { return is_file() ? Style() : Style(stdout); }

  void Write(std::string_view bytes);
  void Flush();

  // Writes the last of the output. Returns the exit status: 1 if there is a failure, which it
  // prints on stderr.
  int Finish(std::string_view text, const std::optional<std::string>& failure = {});

  // For the layout of another tool, which has no place for notes: they go to stderr.
  int FinishWithNotes(const Analysis& analysis);

 private:
  bool is_file() const { return path_ != "-"; }
  [[noreturn]] void Fail(std::string_view verb) const;

  Path path_ = "-";
  std::FILE* stream_ = nullptr;
};

}  // namespace vramtrace
