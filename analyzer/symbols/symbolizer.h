// Turns native addresses into functions and lines. The processes of a run share one Symbolizer, so
// each module is opened only once.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "symbols/file_version.h"
#include "trace/records.h"

namespace vramtrace {

class ModuleSymbols;

struct AddressLookup {
  std::vector<Symbol> symbols;          // Innermost first.
  Missing missing = Missing::kNothing;  // Why there are none, if the module's file is the cause.
  int64_t built_us = INT64_MAX;         // When the module's file was written, if that is known.
};

class Symbolizer {
 public:
  Symbolizer();
  ~Symbolizer();

  // Reads only a file that is sure to be the one that ran: it has the same build id or, without
  // one, has not changed since the program began at `loaded_us`.
  AddressLookup LookUp(const Module& module, uint64_t offset, int64_t loaded_us);

 private:
  struct Opened {
    std::unique_ptr<ModuleSymbols> symbols;
    Missing missing = Missing::kNothing;
    int64_t built_us = INT64_MAX;
  };

  static Opened Open(const Module& module, const std::optional<FileVersion>& version);

  std::map<std::pair<std::string, std::string>, Opened> modules_;  // By path and build id.
};

}  // namespace vramtrace
