#pragma once

#include <optional>
#include <string>
#include <vector>

namespace vramtrace {

// A view's options, as typed.
struct ViewRequest {
  std::string view;
  std::string run;
  std::string device;
  std::string layer = "in_use";
  std::optional<int> rank;
  std::optional<int> pid;
  std::vector<std::string> mine;
  bool json = false;
  bool no_fold = false;
};

void ViewCommand(const ViewRequest& request);

}  // namespace vramtrace
