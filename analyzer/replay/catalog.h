// The facts of one trace, by id: names, stacks, shapes, source lines and devices. An id that names
// nothing reads as "unknown".
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "replay/device.h"
#include "replay/distinct.h"
#include "trace/records.h"

namespace vramtrace {

// One function on a stack. Native frames have a module; whatever is unknown is empty, or 0.
struct StackEntry {
  bool has_line() const { return !symbol.file.empty() && symbol.line != 0; }

  Symbol symbol;
  std::string module;
  uint64_t offset = 0;
  Missing missing = Missing::kNothing;  // Why the module gave no symbols.
  std::string cell = {};                // "Cell In[3]", if the file is a notebook's.
};

// The entry's file as the user knows it: a notebook's cell, or the path from the process's
// directory if it is under that.
std::string_view NearbyFile(const StackEntry& entry, const ProcessInfo& process);

// A Python stack, apart from what --ops adds to it. Frames are innermost first.
struct PythonFrames {
  std::vector<StackEntry> frames;
  std::string operator_name;
  std::string node;                 // Of autograd, in the backward pass.
  std::vector<StackEntry> forward;  // Where that node was made.
};

class Catalog {
 public:
  // More than the shim records, with an autograd thread's stack on top of its caller's. Further
  // entries, the outermost, are left out.
  static constexpr size_t kMaxStackEntries = 4096;

  static constexpr uint8_t kDeepestMember = 64;

  void Add(const Fact& fact);

  const ProcessInfo& process() const { return process_; }
  const std::vector<std::string>& notices() const { return notices_; }

  const std::vector<DeviceFacts>& devices() const { return devices_; }

  // Empty for id 0. The text is valid until the next fact is added.
  std::string_view FindLabel(uint64_t id) const;

  // These two turn the ids in a trace's event into the catalog's, which all else takes.
  uint32_t ShapeId(uint32_t in_trace) const { return shapes_.IdOf(in_trace); }
  uint32_t FrameId(uint32_t in_trace) const { return frames_.IdOf(in_trace); }
  size_t shapes_and_frames() const { return shapes_.size() + frames_.size(); }

  // These give null for an id that names nothing.
  const Shape* FindShape(uint32_t id) const { return shapes_.Find(id); }
  const Frame* FindFrame(uint32_t id) const { return frames_.Find(id); }
  const Code* FindCode(uint64_t id) const {
    return id - 1 < codes_.size() ? &codes_[id - 1] : nullptr;
  }
  const std::string* FindModule(uint64_t id) const {
    return id - 1 < modules_.size() ? &modules_[id - 1] : nullptr;
  }
  const Member* FindMember(uint32_t id) const {
    return id - 1 < members_.size() ? &members_[id - 1] : nullptr;
  }
  // From the name to the block. Empty for an id that names nothing.
  std::vector<std::pair<uint32_t, const KeeperStep*>> KeeperPath(uint32_t last_step) const;
  const StoringLine* FindStoringLine(uint32_t step) const;
  const AddressSymbols* FindSymbols(const Frame& frame) const;

  // The member itself, or the module that has it if it is a tensor. 0 if there is none.
  uint32_t ModuleOf(uint32_t member) const;
  // As in named_modules() and named_parameters(): "layers.0.weight". A model's own is empty.
  std::string PathOf(uint32_t member) const;

  // The same for one GPU in every process, whatever its index there. Empty if it is not known.
  std::string_view GpuId(Device device) const;

  // The function that an event went through, or its pool.
  std::string NameOf(const Event& event) const;

  // Innermost first, with inlined calls as entries of their own.
  std::vector<StackEntry> Stack(uint32_t id) const;

  PythonFrames PythonStack(uint32_t id) const;

  // Like "Cell In[3]", or empty if the file is no notebook's cell.
  std::string CellName(const std::string& file) const {
    const auto cell = cell_names_.find(file);
    return cell != cell_names_.end() ? cell->second : "";
  }

  // Null if the trace says nothing of the line's text.
  const SourceLine* FindSource(const std::string& file, uint32_t line) const;

  void Serialize(auto& archive) {
    archive(process_, notices_, names_, labels_, label_count_, devices_, gpu_ids_, cell_names_,
            modules_, codes_, frames_, shapes_, members_, member_depths_, keeper_steps_,
            storing_lines_, symbols_, source_lines_);
  }

 private:
  void AddCell(const Cell& cell);

  ProcessInfo process_;
  std::vector<std::string> notices_;
  std::vector<std::string> names_;
  std::vector<std::string> labels_;  // The last kLabelsKept, in a circle.
  uint64_t label_count_ = 0;
  std::vector<DeviceFacts> devices_;
  std::map<Device, std::string> gpu_ids_;
  absl::flat_hash_map<std::string, std::string> cell_names_;
  std::vector<std::string> modules_;
  std::vector<Code> codes_;
  Distinct<Frame, UINT32_MAX> frames_;  // The shim's caches may use a frame's id for ever.
  Distinct<Shape, protocol::kShapesKept> shapes_;
  std::vector<Member> members_;
  std::vector<uint8_t> member_depths_;
  std::vector<KeeperStep> keeper_steps_;
  absl::flat_hash_map<uint32_t, StoringLine> storing_lines_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, AddressSymbols> symbols_;
  absl::flat_hash_map<std::pair<std::string, uint32_t>, SourceLine> source_lines_;
};

}  // namespace vramtrace
