#include "command/view_options.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/error.h"
#include "format/groups.h"
#include "format/moment.h"
#include "format/names.h"
#include "host/settings.h"

namespace vramtrace {
namespace {

Layer ParseLayer(const std::string& name) {
  for (const Layer layer : kLayers) {
    if (LayerName(layer) == name) return layer;
  }
  throw Error("--layer is '{}', but must be in_use, driver, framework or imported", name);
}

std::optional<Device> ParseDevice(const std::string& name) {
  const std::optional<Device> device = Device::Parse(name);
  if (!name.empty() && !device)
    throw Error("--device is '{}', which is not a device such as cuda:0, hip:1, pinned or cpu",
                name);
  return device;
}

}  // namespace

void AddMine(CommandLine& line, UserCode::Patterns& patterns) {
  line.AddList("--mine", "PATTERN", patterns.mine,
               "Count code whose path has this in it as your own");
  line.AddList("--not-mine", "PATTERN", patterns.not_mine,
               "Count such code as a library's, as for a helper");
}

void AddAll(CommandLine& line, bool& all) {
  line.AddFlag("--all", all, "Print every row, not one screen");
}

ViewOptions::ViewOptions(CommandLine& line, ViewTakes takes) : line_(line), takes_(takes) {
  if (takes.run) line.AddArgument("RUN", run_, "A run, a trace, or a folder of runs");
  line.AddText("--device", "NAME", device_,
               "Only this device: cuda:0, hip:1, metal:0, pinned, managed, cpu");
  line.AddNumber("--rank", selection.rank, "Only this rank");
  line.AddNumber("--pid", selection.pid, "Only this process");
  if (takes.layer)
    line.AddText("--layer", "NAME", layer_, "in_use (the default), driver, framework or imported");
  if (takes.at == ViewTakes::kAnyMoment) {
    line.AddText("--at", "MOMENT", at_,
                 "peak, end (the default), oom, a mark, 90s, or the log's 14:05:09.120");
  } else if (takes.at == ViewTakes::kMarkOnly) {
    line.AddText("--at", "MARK", at_, "End at this mark or region; NAME#3 is its third");
  }
  if (takes.by != nullptr)
    line.AddText("--by", "WHAT", by_, fmt::format("{} by {}", takes.by, GroupKeyChoices()));
  AddMine(line, mine_);
  line.AddFlag("--keep-command", keeps_command_,
               "Show all of a command that its trace holds unmasked");
  if (takes.json) line.AddFlag("--json", json, "Print JSON, with sizes in bytes");
}

bool ViewOptions::Parse() {
  if (!line_.Parse()) return false;
  if (keeps_command_) setenv(protocol::kKeepCommandVariable, "1", 1);
  if (layer_) selection.layer = ParseLayer(*layer_);
  if (device_) selection.device = ParseDevice(*device_);
  selection.user_code = UserCode::FromEnvironment(mine_);
  if (at_) {
    moment = ParseMoment(*at_);
    selection.until = moment->mark;
  }
  if (takes_.at == ViewTakes::kMarkOnly) RequireMarkOnly(line_.command());
  if (by_) by = ParseGroupBy(*by_);
  selection.needs_labels = by && KeyOf(*by).needs_labels;
  return true;
}

std::optional<Budget> ViewOptions::BudgetOf(const std::optional<std::string>& text,
                                            BudgetForm form) const {
  if (!text) return std::nullopt;
  Budget budget = ParseBudget(*text, form);
  budget.counts_reserved = !layer_;
  return budget;
}

void ViewOptions::RequireMarkOnly(std::string_view view) const {
  if (!moment || moment->kind == Moment::kEnd) return;
  throw Error("{} takes only a mark for --at; for the blocks then, try: vramtrace live --at {}",
              view, MomentName(*moment));
}

}  // namespace vramtrace
