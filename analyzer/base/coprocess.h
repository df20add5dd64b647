// Runs a program that answers each line of input with lines of output, such as a symbolizer. It
// gets a pseudo-terminal, because it would buffer its answers if it wrote to a pipe.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/file.h"

namespace vramtrace {

// Failures throw an Error. The destructor kills the program.
class Coprocess {
 public:
  explicit Coprocess(const std::vector<std::string>& command);
  ~Coprocess();
  Coprocess(const Coprocess&) = delete;
  Coprocess& operator=(const Coprocess&) = delete;

  void Write(std::string_view text) const { terminal_.Write(text); }

  // Returns the line without its newline. Throws if the program ends, or stays silent for too long.
  std::string ReadLine();

 private:
  File terminal_;
  pid_t pid_ = 0;
  std::string unread_;
};

}  // namespace vramtrace
