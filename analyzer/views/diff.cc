#include "views/diff.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "command/view_options.h"
#include "format/budget.h"
#include "format/diff.h"
#include "format/groups.h"
#include "format/json.h"
#include "format/markdown.h"
#include "format/names.h"
#include "format/notes.h"
#include "format/table.h"
#include "format/text.h"
#include "host/text.h"

namespace vramtrace {
namespace {

using json::Json;
using Side = DiffRow::Side;

constexpr size_t kChangesShown = 12;

constexpr OutputKind kDiffText = {"a diff as text", [](std::string_view head) {
                                    return FirstLineIsLike(head, "[a-z]*  peak *B -> *B (*)");
                                  }};
constexpr OutputKind kDiffMarkdown = {
    "a diff as Markdown",
    [](std::string_view head) { return FirstLineIsLike(head, "### vramtrace: *  peak * -> *"); }};
constexpr OutputKind kDiffJson = {"a diff as JSON", [](std::string_view head) {
                                    return head.starts_with('{') &&
                                           protocol::Has(head.substr(0, 20), "\"complete\"") &&
                                           protocol::Has(head, "\"device_before\"");
                                  }};

std::span<const DiffRow> RowsToShow(const Diff& diff, bool all) {
  return {diff.rows.data(), all ? diff.rows.size() : std::min(diff.rows.size(), kChangesShown)};
}

// The change, before, after, the largest block, the group and its source.
Row CellsOf(const DiffRow& row, GroupBy by) {
  const Side& side = row.latest;
  std::string group = FormatGroup(side.example, *side.replay, by);
  if (!row.before || !row.after) group += row.after ? " (new)" : " (removed)";
  if (row.moved_from) group += fmt::format(" (was {})", *row.moved_from);
  std::string largest = FormatLargest(side, by);
  if (row.before && FormatLargest(*row.before, by) != largest)
    largest = FormatLargest(*row.before, by) + " -> " + largest;
  std::string source = side.has_one_line ? Printable(side.site().source) : "";
  if (side.has_one_line && by != GroupBy::kLine && by != GroupBy::kStack)
    source = FormatPlace(side.example.site, *side.replay) + "  " + source;
  const auto bytes = [](const std::optional<Side>& of) {
    return of ? FormatBytes(of->bytes) : "-";
  };
  return {FormatDifference(row.bytes_before(), row.bytes_after()),
          bytes(row.before),
          bytes(row.after),
          largest,
          group,
          source};
}

Rows CategoryCells(const Diff& diff) {
  Rows rows;
  for (const auto& [category, bytes] : diff.categories)
    rows.push_back({FormatDifference(bytes.first, bytes.second), FormatBytes(bytes.first),
                    FormatBytes(bytes.second), std::string(CategoryName(category))});
  return rows;
}

std::string FormatTitle(const Diff& diff) {
  std::string device = diff.after ? diff.after->device.Name() : "nothing";
  if (diff.before && diff.before->device.Name() != device)
    device = diff.before->device.Name() + " -> " + device;
  return FormatPeaks(device, diff.peak_before(), diff.peak_after());
}

std::string FormatCounts(const Diff& diff) {
  return fmt::format(
      "{} changed, {} the same{}", FormatCount(diff.rows.size(), KeyOf(diff.by).name),
      FormatCount(diff.unchanged),
      diff.by == GroupBy::kLine ? fmt::format("; {} moved", FormatCount(diff.moved)) : "");
}

Json RowJson(const DiffRow& row, GroupBy by) {
  const auto place = [](const Side& side) {
    return json::Place(side.has_one_line ? side.site() : Site());
  };
  Json object = place(row.latest);
  object.erase("line");
  for (const auto& [suffix, side] :
       {std::pair("_before", row.before), std::pair("_after", row.after)}) {
    Json figures = {{"line", side ? place(*side)["line"] : Json()},
                    {"bytes", side ? Json(side->bytes) : Json()}};
    figures.update(json::Tensor(side ? side->largest : nullptr));
    for (const auto& figure : figures.items()) object[figure.key() + suffix] = figure.value();
  }
  const Side& latest = row.latest;
  if (by != GroupBy::kLine) object["group"] = FormatGroup(latest.example, *latest.replay, by);
  object.update(GroupKeysJson(latest.example, *latest.replay, by));
  if (by == GroupBy::kStack)
    object["stack"] = json::Stack(StackOf(latest.example, latest.replay->catalog()));
  return object;
}

// A single argument is a folder of runs, or else the run to set against the newest.
std::pair<Run, Run> FindRunsToCompare(const std::string& first, const std::string& second) {
  if (!second.empty()) return {FindNamedRun(first), FindNamedRun(second)};
  Run named = FindNamedRun(first);
  const Path folder = first.empty() ? FolderOfRuns() : Path(first);
  const std::vector<Path> runs = ListRuns(folder);
  if (runs.empty() && !first.empty()) return {std::move(named), FindNamedRun("")};
  if (runs.size() < 2) throw Error("{} has only one run, and diff needs two", folder.native());
  return {FindRun(runs[runs.size() - 2]), std::move(named)};
}

}  // namespace

std::string FormatDiff(const Diff& diff, bool all, Style style) {
  const std::string noun(KeyOf(diff.by).name);
  std::string text = style.Heading(FormatTitle(diff)) + '\n';
  if (!diff.categories.empty()) {
    Rows rows = CategoryCells(diff);
    rows.insert(rows.begin(), {"change", "before", "after", "category"});
    text += "\nat the two peaks:\n" + FormatTable(rows, 3);
  }
  if (const std::span shown = RowsToShow(diff, all); !shown.empty()) {
    Rows rows = {{"change", "before", "after", "largest", noun}};
    for (const DiffRow& row : shown) rows.push_back(CellsOf(row, diff.by));
    DropEmptyColumns(rows);
    text += fmt::format("\neach {}'s own high-water mark:\n{}{}", noun, FormatTable(rows, 3),
                        FormatLeftOut(diff.rows.size() - shown.size(), noun));
  }
  text += '\n' + FormatCounts(diff) + '\n';
  for (const auto& [name, run] :
       {std::pair("before", diff.run_before), std::pair("after", diff.run_after)}) {
    text +=
        fmt::format("{}: {}\n{}", name, Printable(run->name.native()), FormatNotes(*run, style));
  }
  return text + FormatNotes(ComparisonNotes(diff), style);
}

std::string DiffMarkdown(const Diff& diff, bool all, const std::optional<std::string>& failure) {
  std::string text = fmt::format("### vramtrace: {}\n\n", FormatTitle(diff));
  if (failure) text += fmt::format("**FAIL:** {}\n\n", markdown::Code(Printable(*failure)));
  if (!diff.categories.empty()) {
    text += "At the two peaks:\n\n| Change | Before | After | Category |\n|--:|--:|--:|---|\n";
    for (const Row& cells : CategoryCells(diff))
      text += fmt::format("| **{}** | {} | {} | {} |\n", cells[0], cells[1], cells[2], cells[3]);
    text += '\n';
  }
  const std::span shown = RowsToShow(diff, all);
  if (!shown.empty()) {
    const std::string_view noun = KeyOf(diff.by).name;
    text += fmt::format(
        "Each {}'s own high-water mark:\n\n"
        "| Change | Before | After | Largest | {}{} | Source |\n|--:|--:|--:|---|---|---|\n",
        noun, absl::ascii_toupper(noun.front()), noun.substr(1));
    for (const DiffRow& row : shown) {
      const Row cells = CellsOf(row, diff.by);
      text +=
          fmt::format("| **{}** | {} | {} | {} | {} | {} |\n", cells[0], cells[1], cells[2],
                      markdown::Cell(cells[3]), markdown::Cell(cells[4]), markdown::Cell(cells[5]));
    }
    text += '\n';
  }
  text += FormatCounts(diff);
  if (shown.size() < diff.rows.size())
    text += fmt::format(". The first {} are shown", shown.size());
  text += fmt::format(".\n\nBefore: {}. After: {}.\n",
                      markdown::Code(Printable(diff.run_before->name.native())),
                      markdown::Code(Printable(diff.run_after->name.native())));
  for (const std::string& note : DiffNotes(diff))
    text += fmt::format("\n> {}\n", markdown::Code(Printable(note)));
  return text;
}

std::string DiffJson(const Diff& diff) {
  const Analysis& before = *diff.run_before;
  const Analysis& after = *diff.run_after;
  Json rows = Json::array();
  for (const DiffRow& row : diff.rows) rows.push_back(RowJson(row, diff.by));
  const auto device = [](const std::optional<ProcessDevice>& run) {
    return run ? json::NameOf(run->device) : Json();
  };
  Json categories = Json::array();
  for (const auto& [category, bytes] : diff.categories)
    categories.push_back({{"category", CategoryKey(category)},
                          {"bytes_before", bytes.first},
                          {"bytes_after", bytes.second}});
  const auto reserved = [](const std::optional<ProcessDevice>& run) {
    return run ? (*run->account)[Layer::kDriver].totals().peak_bytes : 0;
  };
  return json::Dump({{"complete", before.complete && after.complete},
                     {"lost_events", before.lost_events + after.lost_events},
                     {"dropped_events", before.dropped_events + after.dropped_events},
                     {"run_before", std::filesystem::absolute(before.name).native()},
                     {"run_after", std::filesystem::absolute(after.name).native()},
                     {"device_before", device(diff.before)},
                     {"device_after", device(diff.after)},
                     {"peak_before", diff.peak_before()},
                     {"peak_after", diff.peak_after()},
                     {"reserved_before", reserved(diff.before)},
                     {"reserved_after", reserved(diff.after)},
                     {"categories", std::move(categories)},
                     {"lines", std::move(rows)},
                     {"notes", DiffNotes(diff)}});
}

int DiffCommand(CommandLine& line, const DiffPage& page) {
  std::string first;
  std::string second;
  std::optional<std::string> fail_over;
  std::optional<std::string> path;
  bool all = false;
  bool html = false;
  bool markdown = false;
  line.AddArgument("BEFORE", first, "A run or a trace; default: the one before the newest");
  line.AddArgument("AFTER", second, "Default: the newest");
  ViewOptions options(line, {.run = false, .by = "Compare the blocks"});
  line.AddFlag("--html", html, "Write a page with both timelines", {"--json"});
  line.AddFlag("--markdown", markdown, "Print a comment for a pull request", {"--json", "--html"});
  line.AddText(
      "--fail-over", "LIMIT", fail_over,
      "Exit 1 if the peak grew by more than 5% or 100MiB, say, or a run failed or is incomplete");
  AddAll(line, all);
  AddOutputOption(line, path);
  if (!options.Parse()) return 0;
  const std::optional<Budget> budget = options.BudgetOf(fail_over, BudgetForm::kSizeOrShare);
  Output output(path, options.json ? kDiffJson
                      : html       ? page.kind
                      : markdown   ? kDiffMarkdown
                                   : kDiffText);

  const auto [earlier, later] = FindRunsToCompare(first, second);
  const Analysis before = Load(earlier, options.selection);
  const Analysis after = Load(later, options.selection);
  const Diff diff = Compare(before, after, options.by.value_or(GroupBy::kLine));
  const std::optional<std::string> failure =
      budget ? FormatBudgetFailure(*budget, CheckBudget(*budget, before, after)) : std::nullopt;
  if (options.json) return output.Finish(DiffJson(diff), failure);
  if (html) return output.Finish(page.write(diff, failure), failure);
  return output.Finish(
      markdown ? DiffMarkdown(diff, all, failure) : FormatDiff(diff, all, output.style()), failure);
}

}  // namespace vramtrace
