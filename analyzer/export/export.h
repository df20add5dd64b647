// A run in the formats of other tools. Each streams, in pieces, to `write`.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "views/moment.h"

namespace vramtrace {

struct ExportJob {
  const Analysis& analysis;
  std::optional<Moment> moment;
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
  const char* file_name;  // Null for text, which a terminal can show.
  bool has_moment;        // Else it is the whole run, or the run up to a mark.
};

inline constexpr std::array<ExportFormat, 5> kExportFormats = {
    {{"perfetto", ExportPerfetto, "vramtrace.pftrace", false},
     {"pprof", ExportPprof, "vramtrace.pprof", true},
     {"torch", ExportTorch, "vramtrace.pickle", true},
     {"folded", ExportFolded, nullptr, true},
     {"csv", ExportCsv, nullptr, false}}};

// The outermost frame of a stack, which keeps devices and processes apart: "cuda:0 (pid 41)".
inline std::string RootName(const ProcessAnalysis& process, Device device) {
  return device.Name() + " (" + ProcessLabel(process) + ')';
}

}  // namespace vramtrace
