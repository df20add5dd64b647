// What places, shapes, blocks and processes are called.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/analysis.h"

namespace vramtrace {

// The file as the user knows it or, for a frame without a line, "module+0x1a2b".
std::string FileOrAddress(const StackEntry& frame, const ProcessInfo& process);

// "train.py:12" or, for a frame without a line, "main (app+0x1a2b)".
std::string FormatPlace(const StackEntry& frame, const ProcessInfo& process);
inline std::string FormatPlace(SiteId site, const Replay& replay) {
  return FormatPlace(replay.sites()[site], replay.process());
}

// Never empty: the function, or else the address in its module.
std::string FrameName(const StackEntry& frame);

std::string_view LayerName(Layer layer);
std::string_view CategoryKey(Category category);   // "optimizer_state"
std::string_view CategoryName(Category category);  // "optimizer state"
// Its module's path, the class of a model itself, or "(no module)".
std::string FormatModule(const Block& block, const Catalog& catalog);
// Of a weight, or of a pool's block. Empty if it has none.
std::string TensorName(const Block& block, const Catalog& catalog);

// What handed a block out: a framework, "workspace", a function or a pool.
std::string_view SourceName(Role role, FrameworkId framework, NameId name, const Sites& sites);
inline std::string_view SourceName(const Block& block, const Sites& sites) {
  return SourceName(block.role, block.framework, block.name, sites);
}

// "float32", or empty for a dtype that is unknown.
std::string_view DtypeName(const Shape& shape);

// "float32[8, 64]". Empty for null.
std::string FormatShape(const Shape* shape);

// "float32[8, 64]", "raw storage" for a framework's block with no shape, or else its SourceName.
std::string FormatContents(const Block& block, const Replay& replay);

// "pid 41", with the rank if there is one.
std::string ProcessLabel(const ProcessAnalysis& process);

// "rank 3" or, without a rank, "pid 41".
std::string ShortProcessLabel(const ProcessInfo& process);

// "ranks 0-2, 7" or, where that would be long or unclear, "200 processes".
std::string ProcessesLabel(const std::vector<const ProcessAnalysis*>& processes);

// "cuda:0 (pid 41)".
std::string DeviceLabel(const ProcessAnalysis& process, Device device);

}  // namespace vramtrace
