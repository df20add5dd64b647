#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "trace/records.h"

namespace vramtrace {

class ModuleSymbols;

// Turns addresses into functions and lines. The processes of a run share one, and its open modules.
class Symbolizer {
 public:
  Symbolizer();
  ~Symbolizer();

  // Innermost first. Empty if nothing is known, or if the file is not the one that was loaded: its
  // build id differs or, without one, it was written after `in_use_at_us`.
  std::vector<Symbol> LookUp(const Module& module, uint64_t offset, int64_t in_use_at_us);

 private:
  std::map<std::pair<std::string, std::string>, std::unique_ptr<ModuleSymbols>> modules_;
};

}  // namespace vramtrace
