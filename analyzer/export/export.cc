#include "export/export.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "command/view_options.h"
#include "export/formats.h"
#include "format/text.h"

namespace vramtrace {
namespace {

std::string FormatNames() {
  std::vector<std::string_view> names;
  for (const ExportFormat& format : ExportFormats()) names.push_back(format.name);
  return FormatChoices(names);
}

const ExportFormat& ParseFormat(const std::optional<std::string>& name) {
  if (!name) throw Error("export needs --to, with {}", FormatNames());
  for (const ExportFormat& format : ExportFormats()) {
    if (format.name == *name) return format;
  }
  throw Error("--to is '{}', but must be {}", *name, FormatNames());
}

}  // namespace

int ExportCommand(CommandLine& line) {
  ViewOptions options(line, {.at = ViewTakes::kAnyMoment, .by = "Group the blocks", .json = false});
  std::optional<std::string> name;
  std::optional<std::string> path;
  line.AddText("--to", "FORMAT", name, FormatNames());
  AddOutputOption(line, path);
  if (!options.Parse()) return 0;
  const ExportFormat& format = ParseFormat(name);
  if (!format.has_moment) options.RequireMarkOnly(format.name);
  Output output(path, format.kind);

  const Analysis analysis = options.Load();
  if (options.moment) RequireMoment(analysis, *options.moment);
  format.run({analysis, options.moment, options.by,
              [&output](std::string_view bytes) { output.Write(bytes); }});
  return output.FinishWithNotes(analysis);
}

}  // namespace vramtrace
