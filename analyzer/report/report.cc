#include "report/report.h"

#include <absl/strings/str_replace.h>

#include <string_view>

#include "command/view_options.h"
#include "host/text.h"
#include "page/page_parts.h"
#include "report/page_data.h"

namespace vramtrace {
namespace {

bool IsPageWith(std::string_view head, std::string_view data) {
  return head.starts_with("<!doctype html>") && protocol::Has(head, "<title>vramtrace</title>") &&
         protocol::Has(head, data);
}

constexpr OutputKind kReportKind = {
    "a report", [](std::string_view head) { return IsPageWith(head, R"(json">{"folder":)"); },
    "vramtrace-report.html"};

// Some builds of Abseil have a string_view of their own.
absl::string_view View(std::string_view text) { return {text.data(), text.size()}; }

std::string Page(std::string_view data) {
  return absl::StrReplaceAll(View(report::kSkeleton), {{"/* style */", View(report::kStyle)},
                                                       {"/* d3 */", View(report::kD3)},
                                                       {"/* script */", View(report::kScript)},
                                                       {"\"data goes here\"", View(data)}});
}

}  // namespace

constexpr OutputKind kDiffPageKind = {
    "a diff as HTML", [](std::string_view head) { return IsPageWith(head, R"(json">{"notes":)"); },
    "vramtrace-diff.html"};

std::string WriteDiffPage(const Diff& diff, const std::optional<std::string>& failure) {
  return Page(DiffData(diff, failure));
}

int ReportCommand(CommandLine& line) {
  ViewOptions options(line, {.by = "Chart the blocks", .json = false});
  std::optional<std::string> path;
  AddOutputOption(line, path);
  if (!options.Parse()) return 0;
  Output output(path, kReportKind);
  return output.Finish(Page(ReportData(options.Load(), options.by)));
}

}  // namespace vramtrace
