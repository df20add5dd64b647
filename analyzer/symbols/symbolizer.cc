#include "symbols/symbolizer.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"
#include "symbols/module_symbols.h"

namespace vramtrace {

Symbolizer::Symbolizer() = default;
Symbolizer::~Symbolizer() = default;

Symbolizer::Opened Symbolizer::Open(const Module& module,
                                    const std::optional<FileVersion>& version) try {
  std::unique_ptr<ModuleSymbols> symbols = version ? OpenMachO(module) : nullptr;
#ifndef __APPLE__
  if (symbols == nullptr) symbols = OpenElf(module);
#endif
  if (FileVersion::Of(module.path) != version) return {nullptr, Missing::kUnreadable};
  if (symbols != nullptr) {
    return {std::move(symbols), Missing::kNothing, version ? version->written_us : INT64_MAX};
  }
  const bool readable = version && access(module.path.c_str(), R_OK) == 0;
  return {nullptr, readable ? Missing::kOtherBuild : Missing::kUnreadable};
} catch (const Error&) {
  return {nullptr, Missing::kUnreadable};
}

AddressLookup Symbolizer::LookUp(const Module& module, uint64_t offset, int64_t loaded_us) {
  std::pair key(module.path, module.build_id);
  auto opened = module.build_id.empty() ? modules_.end() : modules_.find(key);
  if (opened == modules_.end()) {
    const std::optional<FileVersion> version = FileVersion::Of(module.path);
    if (module.build_id.empty()) {
      if (!version) return {{}, Missing::kUnreadable};
      if (version->changed_us > loaded_us) return {{}, Missing::kChanged};
      key.second = fmt::format("inode {} at {}", version->inode, version->changed_us);
    }
    opened = modules_.find(key);
    if (opened == modules_.end()) opened = modules_.emplace(key, Open(module, version)).first;
  }
  const auto& [symbols, missing, built_us] = opened->second;
  if (symbols == nullptr) return {{}, missing};
  return {symbols->LookUp(offset), Missing::kNothing, built_us};
}

}  // namespace vramtrace
