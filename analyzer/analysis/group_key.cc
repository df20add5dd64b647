#include "analysis/group_key.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "base/file.h"

namespace vramtrace {
namespace {

// Joins the parts of an identity, none of which has a zero byte.
std::string Joined(std::initializer_list<std::string> parts) {
  std::string text;
  for (const std::string& part : parts) text += part + '\0';
  return text;
}

// A line is known by its text, since an edit above it changes its number.
std::string MatchFrame(const StackEntry& frame, std::string text, const ProcessInfo& process,
                       int matching) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
  const std::string path =
      frame.has_line() ? std::string(NearbyFile(frame, process)) : frame.module;
  const std::string file_name = Path(path).filename();
  const std::string& function = frame.symbol.function;
  const std::string number = std::to_string(frame.has_line() ? frame.symbol.line : frame.offset);
  switch (matching) {
    case 0:
      return text.empty() ? "" : Joined({path, function, text});
    case 1:  // In another folder.
      return Joined({file_name, function, text.empty() ? number : text});
    case 2:  // In a file of another name.
      return text.empty() ? "" : Joined({function, text});
    default:  // Moved, with no text to go by.
      return text.empty() ? Joined({file_name, function}) : "";
  }
}

std::string MatchLine(const Block& block, const Replay& replay, int matching) {
  const Site& site = replay.sites()[block.site];
  return MatchFrame(site, site.source, replay.process(), matching);
}

// A block with no shape is known by what handed it out, and by its size.
std::string ShapeIdentity(const Block& block, const Replay& replay) {
  const Shape* shape = replay.catalog().FindShape(block.shape);
  if (shape == nullptr) {
    const std::string& name = replay.sites().names()[block.name];
    return Joined({block.role == Role::kTensor      ? "tensor"
                   : block.role == Role::kWorkspace ? "workspace"
                                                    : "call " + name,
                   std::to_string(block.bytes)});
  }
  std::string text =
      Joined({std::to_string(shape->dtype), shape->dtype_name, std::to_string(shape->item_bytes)});
  for (const int64_t size : shape->sizes) text += Joined({std::to_string(size)});
  return text;
}

std::string StackIdentity(const Block& block, const Replay& replay) {
  std::string text;
  for (const StackEntry& entry : StackOf(block, replay.catalog())) {
    text += Joined({entry.symbol.file, std::to_string(entry.symbol.line), entry.module,
                    std::to_string(entry.offset)});
  }
  return text;
}

// Some frames of a stack have text and some have none, so each takes the nearest matching that
// applies to it.
std::string MatchStack(const Block& block, const Replay& replay, int matching) {
  std::string text = "stack";
  for (const StackEntry& entry : StackOf(block, replay.catalog())) {
    const SourceLine* source = replay.catalog().FindSource(entry.symbol.file, entry.symbol.line);
    std::string frame;
    for (int nearest = std::max(matching, 1); frame.empty(); --nearest) {
      frame = MatchFrame(entry, source != nullptr ? source->text : "", replay.process(), nearest);
    }
    text += frame;
  }
  return text;
}

std::string CategoryIdentity(const Block& block, const Replay& /*replay*/) {
  return std::to_string(static_cast<int>(block.labels.category));
}

std::string ModuleIdentity(const Block& block, const Replay& replay) {
  const uint32_t module = replay.catalog().ModuleOf(block.labels.member);
  return module == 0 ? "none" : '.' + replay.catalog().PathOf(module);
}

// Wrapping a model, as LoRA, DDP and torch.compile do, puts names into its paths.
std::string MatchModule(const Block& block, const Replay& replay, int matching) {
  std::string bare = ModuleIdentity(block, replay) + '.';
  if (matching == 0) return bare;
  for (const std::string_view wrapper : {".base_model.model.", ".base_layer.", "._orig_mod.",
                                         ".module.", "._fsdp_wrapped_module."}) {
    for (size_t at = 0; (at = bare.find(wrapper)) != std::string::npos;)
      bare.replace(at, wrapper.size(), ".");
  }
  return bare;
}

std::string KeeperIdentity(const Block& block, const Replay& replay) {
  const uint32_t path = block.labels.keeping.path;
  std::string text = path == Keeping::kOnlyNative ? "native" : "path";
  for (const auto& [id, step] : replay.catalog().KeeperPath(path)) {
    text += Joined({std::to_string(static_cast<int>(step->kind)), step->name,
                    step->kind == StepKind::kAttribute ? "" : step->scope});
  }
  return text;
}

// In the order of GroupBy.
constexpr auto kGroupKeys = std::to_array<GroupKey>({
    {.by = GroupBy::kLine,
     .name = "line",
     .ids = [](const Block& block) { return GroupIds(block.site, 0); },
     .identity = [](const Block& block, const Replay&) { return std::to_string(block.site); },
     .match = MatchLine},
    {.by = GroupBy::kCategory,
     .name = "category",
     .ids =
         [](const Block& block) {
           return GroupIds(static_cast<uint64_t>(block.labels.category), 0);
         },
     .identity = CategoryIdentity,
     .match = [](const Block& block, const Replay& replay,
                 int) { return CategoryIdentity(block, replay); },
     .needs_labels = true},
    {.by = GroupBy::kModule,
     .name = "module",
     .ids = [](const Block& block) { return GroupIds(block.labels.member, 0); },
     .identity = ModuleIdentity,
     .match = MatchModule,
     .needs_labels = true},
    {.by = GroupBy::kShape,
     .name = "shape",
     .ids =
         [](const Block& block) {
           if (block.shape != 0) return GroupIds(block.shape, 0);
           return GroupIds(uint64_t{block.name} << 40 | static_cast<uint64_t>(block.role) << 32,
                           block.bytes);
         },
     .identity = ShapeIdentity,
     .match = [](const Block& block, const Replay& replay,
                 int) { return ShapeIdentity(block, replay); }},
    {.by = GroupBy::kStack,
     .name = "stack",
     .ids = [](const Block& block) { return GroupIds(block.native_stack, block.python_stack); },
     .identity = StackIdentity,
     .match = MatchStack},
    {.by = GroupBy::kKeeper,
     .name = "keeper",
     .ids = [](const Block& block) { return GroupIds(block.labels.keeping.path, 0); },
     .identity = KeeperIdentity,
     .match = [](const Block& block, const Replay& replay,
                 int) { return KeeperIdentity(block, replay); },
     .needs_labels = true},
});

}  // namespace

std::span<const GroupKey> GroupKeys() { return kGroupKeys; }

std::vector<StackEntry> StackOf(const Block& block, const Catalog& catalog) {
  return block.python_stack != 0 ? catalog.PythonStack(block.python_stack).frames
                                 : catalog.Stack(block.native_stack);
}

}  // namespace vramtrace
