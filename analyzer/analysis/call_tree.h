// A process's stacks as paths of source lines, each with the phase that it is in. Stacks that
// differ only in the instruction within a line, or in a compiler's copy of a call, have one path.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <vector>

#include "replay/catalog.h"
#include "replay/frameworks.h"

namespace vramtrace {

struct CallPath {
  uint32_t id = 0;  // 0 for an empty stack.
  // The path that called the outermost pass: a model, a backward pass or an optimizer's step.
  uint32_t pass_caller = 0;
  Phase phase = Phase::kNone;
  bool is_nested = false;  // That pass has called another, as a model calls its layers.
  bool is_constructor = false;
  bool is_closed = false;  // What follows on the stack is from --ops, and is no part of the path.

  void Serialize(auto& archive) {
    archive(id, pass_caller, phase, is_nested, is_constructor, is_closed);
  }
};

class CallTree {
 public:
  explicit CallTree(const Catalog& catalog) : catalog_(catalog) {}

  CallPath PathOf(uint32_t stack) {
    while (stack >= paths_.size()) {
      const Frame* frame = catalog_.FindFrame(static_cast<uint32_t>(paths_.size()));
      if (frame == nullptr) return {};
      paths_.push_back(Extend(paths_[frame->caller], *frame));
    }
    return paths_[stack];
  }

  void Serialize(auto& archive) { archive(paths_, ids_, functions_, names_); }

 private:
  struct Function {
    uint32_t id = 0;
    Phase phase = Phase::kNone;
    bool is_constructor = false;
    bool closes_path = false;
    bool is_interpreter = false;

    void Serialize(auto& archive) {
      archive(id, phase, is_constructor, closes_path, is_interpreter);
    }
  };

  CallPath Extend(CallPath caller, const Frame& frame);
  Function FunctionOf(const Frame& frame);
  uint32_t Intern(const std::string& name);

  const Catalog& catalog_;
  std::vector<CallPath> paths_{1};  // By frame. A caller's id is below its callee's.
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint64_t>, uint32_t>
      ids_;  // By caller, function and line.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Function> functions_;
  absl::flat_hash_map<std::string, uint32_t> names_;
};

}  // namespace vramtrace
