#include "replay/catalog.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "protocol/left_out_frames.h"
#include "protocol/operator_frames.h"
#include "replay/frameworks.h"
#include "trace/masking.h"

namespace vramtrace {

std::string_view NearbyFile(const StackEntry& entry, const ProcessInfo& process) {
  if (!entry.cell.empty()) return entry.cell;
  std::string_view file = entry.symbol.file;
  if (!process.directory.empty() && file.starts_with(process.directory + '/'))
    file.remove_prefix(process.directory.size() + 1);
  return file;
}

void Catalog::Add(const Fact& fact) {
  if (const auto* process = std::get_if<ProcessInfo>(&fact)) {
    process_ = WithMaskedCommand(*process);
  } else if (const auto* late = std::get_if<LateRank>(&fact)) {
    process_.rank = late->rank;
  } else if (const auto* notice = std::get_if<Notice>(&fact)) {
    notices_.push_back(notice->text);
  } else if (const auto* name = std::get_if<Name>(&fact)) {
    names_.push_back(name->text);
  } else if (const auto* module = std::get_if<Module>(&fact)) {
    modules_.push_back(module->path);
  } else if (const auto* code = std::get_if<Code>(&fact)) {
    codes_.push_back({AbsoluteSourcePath(code->file, process_.directory), code->function});
  } else if (const auto* frame = std::get_if<Frame>(&fact)) {
    Frame own = *frame;
    // A caller precedes its callees, so that no walk can loop.
    own.caller = FindFrame(FrameId(own.caller)) != nullptr ? FrameId(own.caller) : 0;
    // Without their instructions, two calls on one Python line look alike.
    frames_.Add(own, own.kind != FrameKind::kPython || own.instruction != 0);
  } else if (const auto* shape = std::get_if<Shape>(&fact)) {
    shapes_.Add(*shape);
  } else if (const auto* address = std::get_if<AddressSymbols>(&fact)) {
    symbols_[{address->module, address->offset}] = *address;
  } else if (const auto* source = std::get_if<SourceLine>(&fact)) {
    if (cell_names_.contains(source->file)) return;
    source_lines_[{source->file, source->line}] = {source->file, source->line,
                                                   MaskedSource(source->text), source->missing};
  } else if (const auto* label = std::get_if<Label>(&fact)) {
    if (labels_.size() < protocol::kLabelsKept) labels_.emplace_back();
    labels_[label_count_++ % protocol::kLabelsKept] = label->text;
  } else if (const auto* cell = std::get_if<Cell>(&fact)) {
    AddCell(*cell);
  } else if (const auto* member = std::get_if<Member>(&fact)) {
    // A parent precedes its children and is not too deep, so that every walk is short.
    const bool has_parent = FindMember(member->parent) != nullptr &&
                            member_depths_[member->parent - 1] < kDeepestMember;
    member_depths_.push_back(has_parent ? member_depths_[member->parent - 1] + 1 : 0);
    members_.push_back({has_parent ? member->parent : 0, member->name, member->type});
  } else if (const auto* step = std::get_if<KeeperStep>(&fact)) {
    keeper_steps_.push_back(*step);
  } else if (const auto* store = std::get_if<StoringLine>(&fact)) {
    storing_lines_[store->step] = *store;
  } else if (const auto* gpu = std::get_if<DeviceIdentity>(&fact)) {
    gpu_ids_[{gpu->kind, gpu->index}] = gpu->id;
  } else if (const auto* device = std::get_if<DeviceFacts>(&fact)) {
    std::erase_if(devices_, [device](const DeviceFacts& known) {
      return known.kind == device->kind && known.index == device->index;
    });
    devices_.push_back(*device);
  }
}

void Catalog::AddCell(const Cell& cell) {
  cell_names_[cell.file] = cell.name;
  uint32_t line = cell.first_line;
  const std::string masked = MaskedSource(cell.text);
  for (const absl::string_view text : absl::StrSplit(masked, '\n')) {
    source_lines_[{cell.file, line}] = {cell.file, line,
                                        std::string(absl::StripAsciiWhitespace(text))};
    ++line;
  }
}

std::string_view Catalog::FindLabel(uint64_t id) const {
  if (id == 0 || id > label_count_ || label_count_ - id >= protocol::kLabelsKept) return {};
  return labels_[(id - 1) % protocol::kLabelsKept];
}

const AddressSymbols* Catalog::FindSymbols(const Frame& frame) const {
  const auto found = symbols_.find({frame.owner, frame.position});
  return found != symbols_.end() ? &found->second : nullptr;
}

std::vector<std::pair<uint32_t, const KeeperStep*>> Catalog::KeeperPath(uint32_t last_step) const {
  constexpr size_t kMostSteps = 64;
  std::vector<std::pair<uint32_t, const KeeperStep*>> path;
  for (uint32_t id = last_step; id - 1 < keeper_steps_.size() && path.size() < kMostSteps;
       id = path.back().second->parent)
    path.emplace_back(id, &keeper_steps_[id - 1]);
  std::reverse(path.begin(), path.end());
  return path;
}

const StoringLine* Catalog::FindStoringLine(uint32_t step) const {
  const auto found = storing_lines_.find(step);
  return found != storing_lines_.end() ? &found->second : nullptr;
}

uint32_t Catalog::ModuleOf(uint32_t member) const {
  const Member* found = FindMember(member);
  if (found == nullptr) return 0;
  return found->is_tensor() ? found->parent : member;
}

std::string Catalog::PathOf(uint32_t member) const {
  std::string path;
  for (const Member* next = FindMember(member); next != nullptr && next->parent != 0;
       next = FindMember(next->parent))
    path.insert(0, path.empty() ? next->name : next->name + '.');
  return path;
}

std::string_view Catalog::GpuId(Device device) const {
  const auto found = gpu_ids_.find(device);
  return found != gpu_ids_.end() ? found->second : std::string_view();
}

std::string Catalog::NameOf(const Event& event) const {
  if (event.name - 1U < names_.size()) return names_[event.name - 1U];
  // An event without a name, as PyTorch's are, came through its API's usual function.
  switch (event.api) {
    case Api::kCudaRuntime:
      return "cudaMalloc";
    case Api::kCudaDriver:
      return "cuMemAlloc";
    case Api::kHip:
      return "hipMalloc";
    case Api::kHostBuffer:
      return "host buffer";
    case Api::kTorch:
    case Api::kTorchMapping:
      return std::string(Frameworks()[kPyTorch].name);
    default:
      return "unknown";
  }
}

std::vector<StackEntry> Catalog::Stack(uint32_t id) const {
  std::vector<StackEntry> stack;
  uint64_t left_out = 0;
  for (const Frame* next = FindFrame(id); next != nullptr && stack.size() < kMaxStackEntries;
       next = FindFrame(next->caller)) {
    const Frame& frame = *next;
    const uint64_t owner = frame.owner - 1;
    if (frame.kind == FrameKind::kPython) {
      const std::string_view file = owner < codes_.size() ? codes_[owner].file : std::string_view();
      if (file == protocol::kLeftOutCountFile) {
        left_out = frame.position;
        continue;
      }
      StackEntry& entry = stack.emplace_back();
      if (file == protocol::kLeftOutFile) {
        entry.symbol.function = fmt::format("({} frames left out)", left_out);
      } else if (owner < codes_.size()) {
        entry.symbol = {codes_[owner].function, codes_[owner].file,
                        static_cast<uint32_t>(frame.position)};
        entry.cell = CellName(entry.symbol.file);
      }
      continue;
    }
    const std::string module = owner < modules_.size() ? modules_[owner] : "";
    const auto known = symbols_.find({frame.owner, frame.position});
    if (known == symbols_.end() || known->second.symbols.empty()) {
      const Missing missing = known == symbols_.end() ? Missing::kNothing : known->second.missing;
      stack.push_back({{}, module, frame.position, missing});
      continue;
    }
    for (const Symbol& symbol : known->second.symbols) {
      if (stack.size() == kMaxStackEntries) break;
      stack.push_back({symbol, module, frame.position, known->second.missing});
    }
  }
  return stack;
}

PythonFrames Catalog::PythonStack(uint32_t id) const {
  PythonFrames stack;
  for (StackEntry& entry : Stack(id)) {
    if (entry.symbol.file == protocol::kOperatorFile) {
      stack.operator_name = entry.symbol.function;
    } else if (entry.symbol.file == protocol::kForwardMarkerFile) {
      stack.node = entry.symbol.function;
      stack.forward = std::exchange(stack.frames, {});
    } else {
      stack.frames.push_back(std::move(entry));
    }
  }
  return stack;
}

const SourceLine* Catalog::FindSource(const std::string& file, uint32_t line) const {
  const auto found = source_lines_.find({file, line});
  return found != source_lines_.end() ? &found->second : nullptr;
}

}  // namespace vramtrace
