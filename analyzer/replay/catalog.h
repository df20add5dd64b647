#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <utility>
#include <vector>

#include "trace/records.h"

namespace vramtrace {

// One function on a stack. Native frames have a module; whatever is unknown is empty, or 0.
struct StackEntry {
  bool has_line() const { return !symbol.file.empty() && symbol.line != 0; }

  Symbol symbol;
  std::string module;
  uint64_t offset = 0;
};

// The facts of one trace, by id. An id that names nothing reads as "unknown".
class Catalog {
 public:
  void Add(const Fact& fact);

  const ProcessInfo& process() const { return process_; }
  const std::vector<std::string>& notices() const { return notices_; }

  const Shape* FindShape(uint32_t id) const {
    return id - 1 < shapes_.size() ? &shapes_[id - 1] : nullptr;
  }

  // The function that an event went through, or its pool.
  std::string NameOf(const Event& event) const;

  // Innermost first, with inlined calls as entries of their own.
  std::vector<StackEntry> Stack(uint32_t id) const;

  // Empty if the text is not in the trace.
  std::string SourceText(const std::string& file, uint32_t line) const;

 private:
  ProcessInfo process_;
  std::vector<std::string> notices_;
  std::vector<std::string> names_;
  std::vector<std::string> modules_;
  std::vector<Code> codes_;
  std::vector<Frame> frames_;
  std::vector<Shape> shapes_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, std::vector<Symbol>> symbols_;
  absl::flat_hash_map<std::pair<std::string, uint32_t>, std::string> source_lines_;
};

}  // namespace vramtrace
