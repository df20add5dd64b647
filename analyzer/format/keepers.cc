#include "format/keepers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "format/names.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kMostKeeperRows = 64;

bool IsCache(const KeeperStep& step) {
  return step.kind == StepKind::kInside && step.name.ends_with("lru_cache_wrapper");
}

std::string FormatStep(const KeeperStep& step) {
  switch (step.kind) {
    case StepKind::kGlobal:
      return step.scope.empty() ? step.name : step.scope + '.' + step.name;
    case StepKind::kLocal:
      return step.name.empty() ? fmt::format("(an unfinished expression in {})", step.scope)
                               : step.name;
    case StepKind::kHandled:
      return "(the exception being handled)";
    case StepKind::kCycle:
      return "(cycle: " + step.name;
    case StepKind::kNative:
      return fmt::format("(a {} that native code holds)", step.name);
    case StepKind::kAttribute:
      return '.' + step.name;
    case StepKind::kItem:
    case StepKind::kLayer:
      return "[*]";
    case StepKind::kClosure:
      return " -> closure -> " + step.name;
    case StepKind::kSuspended:
      return fmt::format(" -> {}() -> {}", step.scope, step.name);
    case StepKind::kCycleEnd:
      return ")";
    case StepKind::kTraceback:
      return " -> traceback";
    case StepKind::kGraph:
      return " -> autograd graph";
    case StepKind::kInside:
      break;
  }
  return IsCache(step) ? " -> lru_cache[*]" : " -> " + step.name;
}

std::string FormatExceptionMend(const KeeperStep& root) {
  if (root.kind == StepKind::kHandled)
    return "Its traceback keeps the failed call's variables: retry after the `except` block, not "
           "in it.";
  if (root.scope == "sys")
    return "The last error keeps its calls' variables: set sys.last_traceback, last_value and "
           "last_exc to None.";
  return "An exception's traceback keeps its calls' variables: store str(error), not the error.";
}

}  // namespace

std::string FormatMend(const Keeper& keeper, const Catalog& catalog) {
  const auto path = catalog.KeeperPath(keeper.path);
  const auto has = [&path](const auto& holds) {
    return std::any_of(path.begin(), path.end(),
                       [&holds](const auto& step) { return holds(*step.second); });
  };
  const uint64_t blocks = std::max<uint64_t>(keeper.kept.blocks, 1);
  switch (keeper.how) {
    case Keeper::kGraph:
      return "The graph keeps what was saved for a backward pass: store .detach() or .item() "
             "instead.";
    case Keeper::kView:
      return fmt::format(
          "A view reaches only {} of each {} block, but keeps all of it: store a .clone().",
          FormatBytes(keeper.kept.reachable_bytes / blocks),
          FormatBytes(keeper.kept.bytes / blocks));
    case Keeper::kException:
      return FormatExceptionMend(*path.front().second);
    case Keeper::kGarbage:
      return "Only Python's cycle collector frees them: break that cycle, or call gc.collect() in "
             "each step.";
    case Keeper::kNative:
      return "No Python name reaches them: look for a future, a DLPack capsule or an extension "
             "that holds on.";
    case Keeper::kVariable:
      break;
  }
  if (has(IsCache)) return "Give that cache a maxsize, or keep tensors out of it.";
  return has([](const KeeperStep& step) { return step.kind == StepKind::kItem; })
             ? "Remove what is no longer needed from it, or store .item() or .cpu() in place of "
               "the tensor."
             : "Delete it once it is no longer needed, or keep less in it.";
}

std::string FormatKeeperPath(uint32_t path, const Catalog& catalog) {
  if (path == Keeping::kOnlyNative) return "(native code)";
  const auto steps = catalog.KeeperPath(path);
  std::string text;
  for (const auto& [id, step] : steps) text += FormatStep(*step);
  if (!steps.empty() && steps.front().second->kind == StepKind::kLocal &&
      !steps.front().second->name.empty())
    text += fmt::format(" (local of {})", steps.front().second->scope);
  return text;
}

std::vector<std::string> FormatKeepers(std::span<const Keeper> keepers, const Replay& replay,
                                       bool with_bytes) {
  std::vector<std::string> lines;
  for (const Keeper& keeper : keepers) {
    lines.push_back(fmt::format("{}kept by {}",
                                with_bytes ? FormatBytes(keeper.kept.bytes) + " is " : "",
                                Printable(FormatKeeperPath(keeper.path, replay.catalog()))));
    if (keeper.store) {
      lines.push_back(fmt::format(
          "  probably {} at {}  {}", keeper.how == Keeper::kGarbage ? "made" : "stored",
          FormatPlace(*keeper.store, replay.process()), Printable(keeper.store->source)));
    }
    const std::string mend = "  " + FormatMend(keeper, replay.catalog());
    if (std::find(lines.begin(), lines.end(), mend) == lines.end()) lines.push_back(mend);
  }
  return lines;
}

std::string FormatKeeperTable(const std::vector<Keeper>& keepers, const Replay& replay,
                              size_t limit) {
  Rows rows = {{"held", "blocks", "kept by", "probably stored at", "source"}};
  for (const Keeper& keeper : std::span(keepers).first(std::min(keepers.size(), limit))) {
    const std::string view =
        keeper.how == Keeper::kView
            ? fmt::format(" (views of {})", FormatBytes(keeper.kept.reachable_bytes))
            : "";
    rows.push_back({FormatBytes(keeper.kept.bytes), FormatCount(keeper.kept.blocks),
                    Printable(FormatKeeperPath(keeper.path, replay.catalog())) + view,
                    keeper.store ? FormatPlace(*keeper.store, replay.process()) : "",
                    keeper.store ? Printable(keeper.store->source) : ""});
  }
  DropEmptyColumns(rows);
  if (rows.front().size() == 5) rows.front().pop_back();
  return keepers.empty() ? "" : FormatTable(rows, 2);
}

json::Json KeeperRows(const std::vector<Keeper>& keepers, const Replay& replay) {
  constexpr std::array kHows = {"variable",  "autograd_graph", "view",
                                "exception", "garbage",        "native"};
  json::Json rows = json::Json::array();
  for (const Keeper& keeper : std::span(keepers).first(std::min(keepers.size(), kMostKeeperRows))) {
    const json::Json store = json::Place(keeper.store.value_or(Site()));
    rows.push_back({{"path", FormatKeeperPath(keeper.path, replay.catalog())},
                    {"how", kHows.at(keeper.how)},
                    {"blocks", keeper.kept.blocks},
                    {"bytes", keeper.kept.bytes},
                    {"seen_blocks", keeper.kept.seen_blocks},
                    {"reachable_bytes", keeper.kept.reachable_bytes},
                    {"file", store["file"]},
                    {"line", store["line"]},
                    {"source", store["source"]}});
  }
  return rows;
}

}  // namespace vramtrace
