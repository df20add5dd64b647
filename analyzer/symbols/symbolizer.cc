#include "symbols/symbolizer.h"

#include "base/file.h"
#include "symbols/module_symbols.h"

namespace vramtrace {

namespace {

std::unique_ptr<ModuleSymbols> Open(const Module& module) {
  std::unique_ptr<ModuleSymbols> symbols = OpenMachO(module);
#ifndef __APPLE__
  if (symbols == nullptr) symbols = OpenElf(module);
#endif
  return symbols;
}

}  // namespace

Symbolizer::Symbolizer() = default;
Symbolizer::~Symbolizer() = default;

std::vector<Symbol> Symbolizer::LookUp(const Module& module, uint64_t offset,
                                       int64_t in_use_at_us) {
  if (module.build_id.empty() && ChangedSince(module.path, in_use_at_us)) return {};
  // Without a build id, only the process's start tells one build from the next.
  const std::string build =
      module.build_id.empty() ? std::to_string(in_use_at_us) : module.build_id;
  const auto [open, is_new] = modules_.try_emplace({module.path, build});
  if (is_new) open->second = Open(module);
  return open->second != nullptr ? open->second->LookUp(offset) : std::vector<Symbol>();
}

}  // namespace vramtrace
