// What is only for a person who is watching.
#pragma once

#include <chrono>
#include <cstdio>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "base/file.h"

namespace vramtrace {

// One that understands escape sequences.
bool IsTerminal(std::FILE* stream);

// Makes a view's headings and verdicts stand out, if `stream` is a terminal and NO_COLOR is not
// set.
std::string Colour(const std::string& view, std::FILE* stream);

// Shows on a terminal how much of these traces has been read, once that has taken a while.
class ProgressLine {
 public:
  explicit ProgressLine(const std::vector<Path>& traces);
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  // Takes a number of further bytes, from any thread.
  std::function<void(uint64_t)> Callback();

 private:
  std::mutex mutex_;
  uint64_t total_ = 0;
  uint64_t done_ = 0;
  std::chrono::steady_clock::time_point next_;
  bool shown_ = false;
};

}  // namespace vramtrace
