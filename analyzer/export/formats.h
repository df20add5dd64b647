// The formats of other tools that a run can be written in. Each streams, in pieces, to `write`.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "analysis/group_key.h"
#include "analysis/moment.h"
#include "command/output.h"

namespace vramtrace {

struct ExportJob {
  // For the formats that hold stacks, which a group's frames then replace.
  GroupBy frames_by() const { return by.value_or(GroupBy::kStack); }

  const Analysis& analysis;
  std::optional<Moment> moment;
  std::optional<GroupBy> by;
  std::function<void(std::string_view)> write;
};

void ExportCsv(const ExportJob& job);
void ExportFolded(const ExportJob& job);
void ExportPerfetto(const ExportJob& job);
void ExportPprof(const ExportJob& job);
void ExportTorch(const ExportJob& job);

struct ExportFormat {
  std::string_view name;
  void (*run)(const ExportJob& job);
  bool has_moment;  // Else it is the whole run, or the run up to a mark.
  OutputKind kind;
};

std::span<const ExportFormat> ExportFormats();

}  // namespace vramtrace
