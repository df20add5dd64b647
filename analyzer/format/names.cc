#include "format/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <set>

#include "format/text.h"

namespace vramtrace {

std::string FileOrAddress(const StackEntry& frame, const ProcessInfo& process) {
  if (!frame.has_line() && !frame.module.empty())
    return Printable(
        fmt::format("{}+{:#x}", frame.module.substr(frame.module.rfind('/') + 1), frame.offset));
  return frame.cell.empty() && frame.symbol.file.empty() ? "<unknown>"
                                                         : Printable(NearbyFile(frame, process));
}

std::string FormatPlace(const StackEntry& frame, const ProcessInfo& process) {
  std::string where = FileOrAddress(frame, process);
  if (frame.has_line()) return fmt::format("{}:{}", where, frame.symbol.line);
  if (frame.symbol.function.empty()) return where;
  if (frame.symbol.file.empty() && frame.module.empty()) return Printable(frame.symbol.function);
  return fmt::format("{} ({})", Printable(frame.symbol.function), where);
}

std::string FrameName(const StackEntry& frame) {
  return frame.symbol.function.empty() ? FileOrAddress(frame, {})
                                       : Printable(frame.symbol.function);
}

std::string_view LayerName(Layer layer) {
  constexpr std::array kNames = {"driver", "framework", "in_use", "imported"};
  return kNames[static_cast<size_t>(layer)];
}

std::string_view CategoryKey(Category category) {
  return protocol::kCategoryKeys.at(static_cast<size_t>(category));
}

std::string_view CategoryName(Category category) {
  if (category == Category::kKvCache) return "KV cache";
  return category == Category::kOptimizerState ? "optimizer state" : CategoryKey(category);
}

std::string FormatModule(const Block& block, const Catalog& catalog) {
  const uint32_t id = catalog.ModuleOf(block.labels.member);
  const Member* module = catalog.FindMember(id);
  if (module == nullptr) return "(no module)";
  return Printable(module->parent == 0 ? '(' + module->type + ')' : catalog.PathOf(id));
}

std::string TensorName(const Block& block, const Catalog& catalog) {
  const Member* member = catalog.FindMember(block.labels.member);
  // A gradient, and an optimizer's state, have the member of their weight.
  const bool is_own = block.api == Api::kPool || block.labels.category == Category::kWeights;
  return member != nullptr && member->is_tensor() && is_own ? catalog.PathOf(block.labels.member)
                                                            : "";
}

std::string_view SourceName(Role role, FrameworkId framework, NameId name, const Sites& sites) {
  if (role == Role::kTensor) return Frameworks()[framework].name;
  return role == Role::kWorkspace ? "workspace" : std::string_view(sites.names()[name]);
}

std::string_view DtypeName(const Shape& shape) {
  if (shape.dtype == protocol::kNamedDtype) return shape.dtype_name;
  const int32_t dtype = shape.dtype;
  // In the order of c10::ScalarType, which only ever grows.
  // clang-format off
  constexpr std::array kNames = {
      "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64", "complex32",
      "complex64", "complex128", "bool", "qint8", "quint8", "qint32", "bfloat16", "quint4x2",
      "quint2x4", "bits1x8", "bits2x4", "bits4x2", "bits8", "bits16", "float8_e5m2",
      "float8_e4m3fn", "float8_e5m2fnuz", "float8_e4m3fnuz", "uint16", "uint32", "uint64", "uint1",
      "uint2", "uint3", "uint4", "uint5", "uint6", "uint7", "int1", "int2", "int3", "int4", "int5",
      "int6", "int7", "float8_e8m0fnu", "float4_e2m1fn_x2", "bcomplex32", "float8_e5m3fnu"};
  // clang-format on
  return static_cast<size_t>(dtype) < kNames.size() ? kNames[static_cast<size_t>(dtype)] : "";
}

std::string FormatShape(const Shape* shape) {
  if (shape == nullptr) return {};
  std::string type = Printable(DtypeName(*shape));
  if (type.empty())
    type = shape->item_bytes <= 1 ? "bytes" : fmt::format("{}-byte", shape->item_bytes);
  return fmt::format("{}[{}]", type, fmt::join(shape->sizes, ", "));
}

std::string FormatContents(const Block& block, const Replay& replay) {
  if (const Shape* shape = replay.catalog().FindShape(block.shape)) return FormatShape(shape);
  if (std::string name = TensorName(block, replay.catalog());
      block.api == Api::kPool && !name.empty())
    return Printable(name);
  return block.role == Role::kTensor ? "raw storage" : Printable(SourceName(block, replay.sites()));
}

std::string ProcessLabel(const ProcessAnalysis& process) {
  const ProcessInfo& info = process.info();
  if (info.pid == 0) return Printable(process.trace.filename().native());
  if (info.rank < 0) return fmt::format("pid {}", info.pid);
  return fmt::format("rank {}, pid {}", info.rank, info.pid);
}

std::string ShortProcessLabel(const ProcessInfo& process) {
  return process.rank < 0 ? fmt::format("pid {}", process.pid)
                          : fmt::format("rank {}", process.rank);
}

std::string ProcessesLabel(const std::vector<const ProcessAnalysis*>& processes) {
  constexpr size_t kLongestRankList = 24;
  std::set<int32_t> ranks;
  for (const ProcessAnalysis* process : processes) {
    if (process->info().rank >= 0 && !process->is_helper) ranks.insert(process->info().rank);
  }
  if (ranks.size() < processes.size()) return FormatCount(processes.size()) + " processes";
  const std::string list = FormatRanges(ranks);
  return list.size() <= kLongestRankList ? "ranks " + list : FormatCount(ranks.size(), "rank");
}

std::string DeviceLabel(const ProcessAnalysis& process, Device device) {
  return fmt::format("{} ({})", device.Name(), ProcessLabel(process));
}

}  // namespace vramtrace
