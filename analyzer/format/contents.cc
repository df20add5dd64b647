#include "format/contents.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "format/names.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kPartsOfCategory = 3;
constexpr size_t kWidthOfParts = 88;

using Node = ModuleTree::Node;

std::string FormatTimes(const Node& node) {
  const size_t count = node.instances.size();
  if (count < 2) return {};
  return node.are_equal() ? fmt::format("{} × {}", count, FormatBytes(node.bytes / count))
                          : fmt::format("in {}", count);
}

std::string NameOf(const Node& node, const ModuleTree& tree) {
  const std::string path = tree.PathOf(node);
  // The layers of a bare Sequential have only numbers for names.
  const bool says_little = path.find_first_not_of("*.0123456789") == std::string::npos;
  return Printable(path.empty()  ? node.type
                   : says_little ? fmt::format("{} ({})", path, node.type)
                                 : path);
}

// What no submodule made is known best by its largest block, as a loss is.
std::string FormatParts(const Contents::Part& part, const Replay& replay) {
  std::string text;
  size_t shown = 0;
  bool has_shown_block = false;
  const auto parts = part.modules.Parts();
  uint64_t unnamed = 0;
  for (const auto& [node, bytes] : parts) unnamed += node->path.empty() ? bytes : 0;
  for (const auto& [node, own_bytes] : parts) {
    const uint64_t bytes = node->path.empty() ? unnamed : own_bytes;
    if (shown == kPartsOfCategory || bytes < part.bytes / 20) break;
    std::string entry;
    if (node->path.empty()) {
      if (std::exchange(has_shown_block, true)) continue;
      const std::string block = FormatContents(part.largest, replay);
      entry = bytes >= part.bytes - part.bytes / 20
                  ? (bytes == part.largest.bytes ? block : "the largest is " + block)
                  : fmt::format("{}{} {}", block,
                                bytes > part.largest.bytes + bytes / 20 ? " and others" : "",
                                FormatBytes(bytes));
    } else {
      const std::string times = bytes == node->bytes && node->are_equal() ? FormatTimes(*node) : "";
      entry = fmt::format("{} {}", NameOf(*node, part.modules),
                          times.empty() ? FormatBytes(bytes) : times);
    }
    if (shown++ > 0 && text.size() + entry.size() > kWidthOfParts) break;
    text += (text.empty() ? "" : ", ") + entry;
  }
  return text;
}

void AddTreeRows(const ModuleTree& tree, const Node& node, uint64_t least, size_t depth,
                 Rows& rows) {
  std::vector<const Node*> children;
  children.reserve(node.children.size());
  for (const size_t child : node.children) children.push_back(&tree.nodes()[child]);
  std::stable_sort(children.begin(), children.end(),
                   [](const Node* a, const Node* b) { return a->bytes > b->bytes; });
  for (const Node* child : children) {
    if (child->bytes < least) break;
    // A list, or a wrapper, says nothing that its only child does not.
    const bool is_wrapper = child->children.size() == 1 && child->own_bytes == 0 &&
                            !child->is_numbered && !child->path.empty();
    if (!is_wrapper) {
      rows.push_back({FormatBytes(child->bytes), child->path.empty() ? "" : FormatTimes(*child),
                      std::string(2 * depth, ' ') +
                          Printable(child->path.empty() ? "(the model)" : tree.PathOf(*child)),
                      Printable(child->type)});
    }
    AddTreeRows(tree, *child, least, is_wrapper ? depth : depth + 1, rows);
  }
}

std::string PlaceOfBlock(uint64_t serial, const ProcessAnalysis& process, Device device) {
  for (const Block& block : BlocksAtPeak(process, device)) {
    if (block.serial == serial) return " from " + FormatPlace(block.site, *process.replay);
  }
  return {};
}

}  // namespace

std::string_view FormatWhen(Contents::When when) {
  constexpr std::array kWords = {"",
                                 "while loading",
                                 "in the forward pass",
                                 "in evaluation",
                                 "while generating",
                                 "in the backward pass",
                                 "in the optimizer's step"};
  return kWords.at(when);
}

std::string FormatCategories(const Contents& contents, const Replay& replay, size_t limit) {
  Rows rows;
  uint64_t rest = 0;
  std::vector<std::string_view> names;
  for (const Contents::Part& part : contents.parts) {
    const bool is_last = &part == &contents.parts.back() && names.empty();
    if (is_last || (rows.size() + 1 < limit && part.bytes >= contents.parts.front().bytes / 50)) {
      const bool has_parts = part.category != Category::kWorkspace;
      rows.push_back({"", FormatBytes(part.bytes), std::string(CategoryName(part.category)),
                      has_parts ? FormatParts(part, replay) : ""});
    } else {
      rest += part.bytes;
      names.push_back(CategoryName(part.category));
    }
  }
  if (!names.empty())
    rows.push_back({"", FormatBytes(rest), "the rest", fmt::format("{}", fmt::join(names, ", "))});
  return FormatTable(rows, 2);
}

std::string FormatCategoriesInLine(const Contents& contents) {
  std::vector<std::string> parts;
  parts.reserve(contents.parts.size());
  for (const Contents::Part& part : contents.parts)
    parts.push_back(fmt::format("{} {}", CategoryName(part.category), FormatBytes(part.bytes)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string FormatModuleTree(const std::vector<Block>& blocks, Layer layer, const Catalog& catalog,
                             size_t limit) {
  ModuleTree tree(catalog);
  for (const Block& block : blocks) {
    if (block.In(layer)) tree.Add(block.labels.member, block.bytes);
  }
  std::vector<uint64_t> sizes;
  for (const Node& node : tree.nodes()) sizes.push_back(node.bytes);
  std::sort(sizes.begin(), sizes.end(), std::greater<>());
  const uint64_t least = limit < sizes.size() - 1 ? sizes[limit + 1] + 1 : 0;

  Rows rows = {{"held", "layers", "module", "class"}};
  const Node& top = tree.nodes().front();
  AddTreeRows(tree, top, least, 0, rows);
  if (top.own_bytes > 0) rows.push_back({FormatBytes(top.own_bytes), "", "(no module)", ""});
  const auto left_out =
      std::count_if(sizes.begin(), sizes.end(), [least](uint64_t bytes) { return bytes < least; });
  DropEmptyColumns(rows);
  return FormatTable(rows, 1) + FormatLeftOut(static_cast<uint64_t>(left_out), "module");
}

std::string FormatLineParts(const std::vector<LinePart>& parts, const Replay& replay,
                            size_t limit) {
  Rows rows;
  for (const LinePart& part : std::span(parts).first(std::min(parts.size(), limit))) {
    Site frame = part.frame;
    if (!part.is_caller) frame.symbol.file = Path(frame.symbol.file).filename();
    const bool is_known = frame.has_line() || !frame.module.empty();
    rows.push_back(
        {"", FormatBytes(part.bytes),
         is_known ? (part.is_caller ? "called from " : "in ") + FormatPlace(frame, replay.process())
                  : "the line itself",
         Printable(frame.source)});
  }
  return FormatTable(rows, 2);
}

std::string FormatSaving(const Saving& saving, const ProcessAnalysis& process, Device device) {
  switch (saving.kind) {
    case Saving::kHalfBatch:
      return "half the batch";
    case Saving::kCheckpointing:
      return "gradient checkpointing of each of " + Printable(saving.layers);
    case Saving::kFusedOptimizer:
      return "fused=True for the optimizer, which then makes no copy of all parameters";
    case Saving::kStatelessOptimizer:
      return "an optimizer with no state, such as plain SGD; an 8-bit one saves up to three "
             "quarters of that";
    case Saving::kNoGrad:
      return "torch.no_grad() around the model's calls that no backward pass follows";
    case Saving::kRelease:
      break;
  }
  return fmt::format("deleting the tensors{}, which are probably a loaded copy of the weights",
                     PlaceOfBlock(saving.serial, process, device));
}

std::string FormatSavings(const std::vector<Saving>& savings, const ProcessAnalysis& process,
                          Device device) {
  Rows rows;
  for (const Saving& saving : savings)
    rows.push_back({"", '-' + FormatBytes(saving.bytes), FormatSaving(saving, process, device)});
  if (rows.empty()) return {};
  const bool has_failed = process.HasFailedOn(process.replay->ledger().accounts().at(device));
  return fmt::format("  to need less{}, each by itself:\n{}",
                     has_failed ? " up to this request" : "", FormatTable(rows, 2));
}

json::Json CategoryRows(const ProcessAnalysis& process) {
  json::Json rows = json::Json::array();
  for (const auto& [device, account] : process.accounts) {
    for (const Contents::Part& part : ContentsAtPeak(process, device).parts)
      rows.push_back({{"device", json::NameOf(device)},
                      {"category", CategoryKey(part.category)},
                      {"bytes", part.bytes}});
  }
  return rows;
}

json::Json SavingRows(const ProcessAnalysis& process) {
  constexpr std::array kChanges = {"batch",     "checkpointing", "optimizer",
                                   "optimizer", "no_grad",       "release"};
  json::Json rows = json::Json::array();
  const std::optional<ProcessDevice> device = MostPressed(process);
  if (!device) return rows;
  for (const Saving& saving : FindSavings(process, device->device)) {
    rows.push_back({{"device", json::NameOf(device->device)},
                    {"change", kChanges.at(saving.kind)},
                    {"text", FormatSaving(saving, process, device->device)},
                    {"saves_bytes", saving.bytes}});
  }
  return rows;
}

}  // namespace vramtrace
