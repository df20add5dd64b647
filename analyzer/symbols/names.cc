#include "symbols/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace vramtrace {
namespace {

constexpr std::string_view kOperator = "operator";
constexpr std::string_view kAnonymous = "(anonymous namespace)::";

std::string Demangle(const char* symbol) {
  // Only C++ symbols are demangled: a C function called "f" would come out as "float".
  if (!std::string_view(symbol).starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return text != nullptr ? text.get() : symbol;
}

// How much of `rest` still belongs to the name of the operator that precedes it.
size_t OperatorLength(std::string_view rest) {
  if (rest.starts_with("()")) return 2;
  const size_t end =
      rest.starts_with(' ') ? rest.find_first_of("(<") : rest.find_first_not_of("<>=-+*/%&|^!~[],");
  return std::min(end, rest.size());
}

}  // namespace

std::string ShortFunctionName(const char* symbol) {
  std::string full = Demangle(symbol);
  if (full.starts_with("-[") || full.starts_with("+[")) return full;  // An Objective-C method.
  std::string name;
  int depth = 0;
  bool after_parameters = false;
  for (std::string_view rest = full; !rest.empty();) {
    if (rest.starts_with(kAnonymous)) {
      rest.remove_prefix(kAnonymous.size());
      continue;
    }
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == '<' || c == '(' || c == '[') {
      ++depth;
    } else if (c == '>' || c == ')' || c == ']') {
      after_parameters = --depth == 0 && c == ')' && !name.starts_with("decltype");
    } else if (depth == 0 && c == ' ' && !after_parameters) {
      if (!rest.starts_with('<')) name.clear();  // That was the return type.
    } else if (depth == 0 && (!after_parameters || c == ':' || c == '#')) {
      after_parameters = false;  // A lambda or a local class follows; qualifiers are skipped.
      name += c;
      if (name.ends_with(kOperator)) {
        name += rest.substr(0, OperatorLength(rest));
        rest.remove_prefix(OperatorLength(rest));
      }
    }
  }
  // Drops the suffix of a compiler's copy of a C function, as in "step.cold" or "step.isra.0".
  return name.substr(0, name.find('.', 1));
}

}  // namespace vramtrace
