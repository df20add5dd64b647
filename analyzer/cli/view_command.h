#pragma once

#include <optional>
#include <string>
#include <vector>

namespace vramtrace {

// A view's options, as typed.
struct ViewRequest {
  std::string view;
  std::string run;
  std::string later_run;  // For diff.
  std::string device;
  std::string layer = "in_use";
  std::optional<int> rank;
  std::optional<int> pid;
  std::vector<std::string> mine;
  std::optional<std::string> at;
  std::optional<std::string> by;
  std::optional<std::string> fail_over;
  std::optional<std::string> min_size;
  std::optional<std::string> format;  // For export.
  std::optional<std::string> output;
  bool all = false;
  bool by_growth = false;
  bool html = false;
  bool json = false;
  bool markdown = false;
  bool marks = false;
  bool no_fold = false;
  bool once = false;
};

// Returns the exit status.
int ViewCommand(const ViewRequest& request);

}  // namespace vramtrace
