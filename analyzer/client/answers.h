// Answers the questions of python/vramtrace/_client.py. Each is a JSON object with "ask", and with
// "mark", the id of the nameless mark that the process made just before it asked.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"

namespace vramtrace {

class FollowedProcess;

class Answers {
 public:
  explicit Answers(const Path& trace);
  ~Answers();
  Answers(const Answers&) = delete;
  Answers& operator=(const Answers&) = delete;

  bool ReadAhead();

  // One line. A failure is an object with "error".
  std::string To(std::string_view question);

 private:
  std::unique_ptr<FollowedProcess> process_;
};

}  // namespace vramtrace
