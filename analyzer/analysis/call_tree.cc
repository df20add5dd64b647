#include "analysis/call_tree.h"

#include <fmt/format.h>

#include "protocol/left_out_frames.h"
#include "protocol/operator_frames.h"
#include "symbols/user_code.h"

namespace vramtrace {

uint32_t CallTree::Intern(const std::string& name) {
  return names_.try_emplace(name, static_cast<uint32_t>(names_.size() + 1)).first->second;
}

// A native frame's lines are part of its function's name, since inlining gives it several.
CallTree::Function CallTree::FunctionOf(const Frame& frame) {
  const bool is_python = frame.kind == FrameKind::kPython;
  const auto [known, is_new] =
      functions_.try_emplace({frame.owner, is_python ? UINT64_MAX : frame.position});
  if (!is_new) return known->second;

  if (const Code* code = is_python ? catalog_.FindCode(frame.owner) : nullptr) {
    return known->second = {.id = Intern(code->file + '\0' + code->function),
                            .phase = PhaseOf(code->file, code->function),
                            .is_constructor = code->function == "__init__",
                            .closes_path = code->file == protocol::kOperatorFile ||
                                           code->file == protocol::kForwardMarkerFile ||
                                           code->file == protocol::kLeftOutCountFile};
  }
  const std::string* module = catalog_.FindModule(frame.owner);
  bool is_interpreter = module != nullptr && IsPythonInterpreter(*module, "");
  std::string lines;
  if (const AddressSymbols* address = catalog_.FindSymbols(frame)) {
    for (const Symbol& symbol : address->symbols) {
      if (symbol.line != 0) lines += fmt::format("{}:{} ", symbol.file, symbol.line);
      is_interpreter = is_interpreter || IsPythonInterpreter("", symbol.function);
    }
  }
  return known->second = {
             .id =
                 Intern(lines.empty() ? fmt::format("{}+{}", frame.owner, frame.position) : lines),
             .is_interpreter = is_interpreter};
}

CallPath CallTree::Extend(CallPath caller, const Frame& frame) {
  const Function function = FunctionOf(frame);
  // Python's own frames change as it specialises the code, and the Python stack says what they do.
  if (function.is_interpreter) return {};
  CallPath path = caller;
  path.is_closed = caller.is_closed || function.closes_path;
  if (path.is_closed) return path;

  const uint64_t line = frame.kind == FrameKind::kPython ? frame.position : 0;
  path.id = ids_.try_emplace({caller.id, function.id, line}, static_cast<uint32_t>(ids_.size() + 1))
                .first->second;
  path.is_constructor = caller.is_constructor || function.is_constructor;

  // A function of the user's that is named `generate` may call the library's for each request.
  const bool begins_pass =
      IsPass(function.phase) &&
      (!IsPass(caller.phase) || (function.phase == Phase::kGenerate &&
                                 caller.phase == Phase::kGenerate && !caller.is_nested));
  if (begins_pass) {
    path.phase = function.phase;
    path.pass_caller = caller.id;
  } else if (IsPass(caller.phase)) {
    path.is_nested = caller.is_nested || IsPass(function.phase);
  } else if (function.phase == Phase::kSetUp ||
             (function.is_constructor && caller.is_constructor)) {
    path.phase = Phase::kSetUp;
  }
  return path;
}

}  // namespace vramtrace
