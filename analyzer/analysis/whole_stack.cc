#include "analysis/whole_stack.h"

#include <algorithm>
#include <iterator>
#include <string>

namespace vramtrace {

std::vector<WholeFrame> WholeStack(const Block& block, const Catalog& catalog,
                                   const UserCode& user_code) {
  std::vector<WholeFrame> stack;
  for (const StackEntry& entry : catalog.Stack(block.native_stack)) {
    stack.push_back(
        {entry, user_code.HasNativeFrame(entry.module, entry.symbol.file, entry.symbol.function)});
  }
  const PythonFrames python = catalog.PythonStack(block.python_stack);
  if (python.frames.empty()) return stack;

  std::vector<WholeFrame> frames;
  for (const std::string& name : {python.operator_name, python.node}) {
    if (!name.empty()) frames.emplace_back().symbol.function = name;
  }
  for (const StackEntry& entry : python.frames) {
    frames.push_back(
        {entry, user_code.HasPythonFile(entry.symbol.file, python.frames.back().symbol.file)});
  }
  const auto interprets = [](const WholeFrame& frame) {
    return IsPythonInterpreter(frame.module, frame.symbol.function);
  };
  const auto first = std::find_if(stack.begin(), stack.end(), interprets);
  // What lies outside the interpreter matters only in a program that embeds it.
  const auto embedder = std::find_if(stack.rbegin(), std::reverse_iterator(first), interprets);
  std::copy_if(embedder.base(), stack.end(), std::back_inserter(frames),
               [](const WholeFrame& frame) { return frame.is_users && frame.has_line(); });
  stack.erase(first, stack.end());
  stack.insert(stack.end(), frames.begin(), frames.end());
  return stack;
}

}  // namespace vramtrace
