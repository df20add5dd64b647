// Answers the questions of python/vramtrace/_client.py. Each is a JSON object with "ask", and with
// "mark", the id of the nameless mark that the process made just before it asked.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "analysis/analysis.h"
#include "base/file.h"
#include "format/terminal.h"

namespace vramtrace {

class FollowedProcess;

// The first screen is a view's, and the views are this folder's peers.
using SummaryWriter = std::string (*)(const Analysis& analysis, Style style);

class Answers {
 public:
  Answers(const Path& trace, SummaryWriter write_summary);
  ~Answers();
  Answers(const Answers&) = delete;
  Answers& operator=(const Answers&) = delete;

  bool ReadAhead();

  // One line. A failure is an object with "error".
  std::string To(std::string_view question);

 private:
  template <typename Read>
  auto Following(Read read);

  std::unique_ptr<FollowedProcess> process_;
  SummaryWriter write_summary_;
};

}  // namespace vramtrace
