// What is only for a person who is watching: colour, and a line of progress.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "analysis/analysis.h"

namespace vramtrace {

// Whether the stream is a terminal that understands escape sequences.
bool IsTerminal(std::FILE* stream);

// Makes headings and verdicts stand out. Each function takes one line, without its newline.
class Style {
 public:
  Style() = default;  // Plain text.
  // In colour if the stream is a terminal and NO_COLOR is not set.
  explicit Style(std::FILE* stream);

  std::string Alarm(const std::string& line) const { return Paint("1;31", line); }
  std::string Heading(const std::string& line) const { return Paint("1", line); }
  std::string Note(const std::string& line) const { return Paint("33", line); }
  std::string Hint(const std::string& line) const { return Paint("36", line); }

 private:
  std::string Paint(const char* code, const std::string& line) const;

  bool has_colour_ = false;
};

// A ProgressFactory. If stderr is a terminal, it shows there how much has been read, once that has
// taken a while.
ProcessReader::OnBytesRead ShowProgress(const std::vector<Path>& traces);

}  // namespace vramtrace
