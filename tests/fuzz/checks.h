// What must hold for a run, whatever its files contain.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace vramtrace::fuzz {

// An empty folder, for as long as this lives.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const Path& path() const { return path_; }
  void Put(const Path& name, std::string_view bytes) const;

 private:
  Path path_;
};

void Require(bool holds, std::string_view property);

// Checks every view of the run, and returns their text. Nothing if the run is refused with an
// Error. `choice` picks the layer.
std::optional<std::string> CheckViews(const Path& run, size_t choice);

}  // namespace vramtrace::fuzz
