#include "format/groups.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "base/error.h"
#include "format/contents.h"
#include "format/keepers.h"
#include "format/names.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

// "linear.py:134 < model.py:8 < train.py:12": the block's line and its callers, after the innermost
// few frames, which are mostly a library's. If that leaves frames out, a digest tells the stack
// from its like.
std::string FormatCallers(const Block& block, const Replay& replay) {
  constexpr size_t kMostInnerFrames = 3;
  const Site& site = replay.sites()[block.site];
  const std::vector<StackEntry> stack = StackOf(block, replay.catalog());
  const auto own = std::find_if(stack.begin(), stack.end(), [&site](const StackEntry& entry) {
    return entry.symbol.file == site.symbol.file && entry.symbol.line == site.symbol.line &&
           (site.has_line() || entry.offset == site.offset);
  });
  std::vector<std::string> places;
  for (auto entry = stack.begin(); entry != stack.end(); ++entry) {
    // A library's private functions are mostly wrappers, such as Module._call_impl.
    const bool is_telling = entry >= own || (places.size() < kMostInnerFrames &&
                                             !entry->symbol.function.starts_with('_'));
    if (entry != own && !(is_telling && entry->has_line())) continue;
    StackEntry frame = *entry;
    frame.symbol.file = Path(frame.symbol.file).filename();
    places.push_back(FormatPlace(frame, replay.process()));
  }
  const bool is_whole = places.size() == stack.size();
  if (own == stack.end()) places.insert(places.begin(), FormatPlace(block.site, replay));
  const size_t digest = std::hash<std::string>()(KeyOf(GroupBy::kStack).identity(block, replay));
  return absl::StrJoin(places, " < ") +
         (is_whole ? "" : fmt::format(" #{:06x}", digest & 0xffffff));
}

std::string FormatStack(const BlockGroup& group, const Replay& replay) {
  Rows rows;
  for (const StackEntry& entry : StackOf(group.largest, replay.catalog())) {
    const SourceLine* source = replay.catalog().FindSource(entry.symbol.file, entry.symbol.line);
    rows.push_back({"  " + FormatPlace(entry, replay.process()),
                    source != nullptr ? Printable(source->text) : ""});
  }
  return fmt::format("  {} in {}; the largest is {}\n{}", FormatBytes(group.bytes),
                     FormatCount(group.blocks, "block"), FormatContents(group.largest, replay),
                     FormatTable(rows, 0));
}

Row GroupRow(const Snapshot& snapshot, const BlockGroup& group, GroupBy by) {
  const Replay& replay = snapshot.replay();
  const Site& site = replay.sites()[group.largest.site];
  return {FormatBytes(group.bytes),
          FormatCount(group.blocks),
          (group.has_adopted ? ">" : "") + FormatDuration(snapshot.AgeAt(group.first_allocated_us)),
          by == GroupBy::kLine || by == GroupBy::kShape ? FormatContents(group.largest, replay)
                                                        : FormatGroup(group.largest, replay, by),
          group.lines == 1 ? FormatPlace(site, replay.process()) : FormatCount(group.lines, "line"),
          group.lines == 1 ? Printable(site.source) : ""};
}

}  // namespace

GroupBy ParseGroupBy(const std::string& text) {
  for (const GroupKey& key : GroupKeys()) {
    if (key.name == text) return key.by;
  }
  throw Error("--by is '{}', but must be {}", text, GroupKeyChoices());
}

std::string GroupKeyChoices() {
  std::vector<std::string_view> names;
  for (const GroupKey& key : GroupKeys()) names.push_back(key.name);
  return FormatChoices(names);
}

std::string FormatGroup(const Block& block, const Replay& replay, GroupBy by) {
  switch (by) {
    case GroupBy::kLine:
      break;
    case GroupBy::kCategory:
      return std::string(CategoryName(block.labels.category));
    case GroupBy::kModule:
      return FormatModule(block, replay.catalog());
    case GroupBy::kShape:
      return FormatContents(block, replay) +
             (block.shape == 0 ? ", " + FormatBytes(block.bytes) : "");
    case GroupBy::kStack:
      return FormatCallers(block, replay);
    case GroupBy::kKeeper:
      return block.labels.keeping.path == 0
                 ? "(not found)"
                 : Printable(FormatKeeperPath(block.labels.keeping.path, replay.catalog()));
  }
  return FormatPlace(block.site, replay);
}

json::Json GroupKeysJson(const Block& block, const Replay& replay, GroupBy by) {
  if (by == GroupBy::kCategory) return {{"category", CategoryKey(block.labels.category)}};
  if (by == GroupBy::kModule) return {{"module_path", json::ModulePath(block, replay.catalog())}};
  if (by == GroupBy::kKeeper)
    return {
        {"kept_by", json::OrNull(FormatKeeperPath(block.labels.keeping.path, replay.catalog()))}};
  return json::Json::object();
}

std::vector<WholeFrame> GroupFrames(const Block& block, const Replay& replay,
                                    const UserCode& user_code, GroupBy by) {
  if (by == GroupBy::kStack) return WholeStack(block, replay.catalog(), user_code);
  if (by == GroupBy::kLine) return {{replay.sites()[block.site], true}};
  WholeFrame frame{{}, true};
  // Equal layers fold, since a flame graph merges what reads alike.
  const Catalog& catalog = replay.catalog();
  std::vector<WholeFrame> modules;
  for (const Member* member = catalog.FindMember(catalog.ModuleOf(block.labels.member));
       by == GroupBy::kModule && member != nullptr; member = catalog.FindMember(member->parent)) {
    frame.symbol.function = Printable(member->parent == 0   ? member->type
                                      : IsNumbered(*member) ? "* (" + member->type + ')'
                                                            : member->name);
    modules.push_back(frame);
  }
  if (!modules.empty()) return modules;
  frame.symbol.function = FormatGroup(block, replay, by);
  return {frame};
}

std::string FormatGroups(const Snapshot& snapshot, const std::vector<BlockGroup>& groups,
                         GroupBy by, size_t limit) {
  if (groups.empty()) return {};
  const std::span shown(groups.data(), std::min(limit, groups.size()));
  const std::string_view noun = KeyOf(by).name;
  std::string text;
  if (by == GroupBy::kStack) {
    for (const BlockGroup& group : shown) text += FormatStack(group, snapshot.replay());
  } else {
    Rows rows = {{"held", "live blocks", "oldest",
                  by == GroupBy::kLine ? "largest" : std::string(noun), "line"}};
    for (const BlockGroup& group : shown) rows.push_back(GroupRow(snapshot, group, by));
    text = FormatTable(rows, 3);
  }
  return text + FormatLeftOut(groups.size() - shown.size(), noun);
}

}  // namespace vramtrace
