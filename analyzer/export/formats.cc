#include "export/formats.h"

#include <array>

#include "host/text.h"

namespace vramtrace {
namespace {

using namespace std::string_view_literals;
using protocol::Has;

constexpr auto kFormats = std::to_array<ExportFormat>({
    // A Perfetto export's first packet describes the track of a process.
    {"perfetto",
     ExportPerfetto,
     false,
     {"an export for Perfetto",
      [](std::string_view head) {
        return head.starts_with('\n') && Has(head.substr(0, 6), "\xe2\x03") &&
               protocol::HasAny(head.substr(0, 16), {"pid ", "rank "});
      },
      "vramtrace.pftrace"}},
    {"pprof",
     ExportPprof,
     true,
     {"an export for pprof",
      [](std::string_view head) {
        return head.starts_with("2\0"sv) && Has(head.substr(0, 256), "vramtrace");
      },
      "vramtrace.pprof"}},
    {"torch",
     ExportTorch,
     true,
     {"an export for PyTorch's viewer",
      [](std::string_view head) { return head.starts_with("\x80\x02}X\x08\0\0\0segmentsr"sv); },
      "vramtrace.pickle"}},
    {"folded",
     ExportFolded,
     true,
     {"an export of folded stacks",
      [](std::string_view head) {
        return FirstLineIsLike(head, "[a-z]* (*pid [0-9]*[0-9)][); ]*");
      }}},
    {"csv",
     ExportCsv,
     false,
     {"a CSV export",
      [](std::string_view head) {
        return head.starts_with("pid,rank,time_us,event,device,address,bytes,");
      }}},
});

}  // namespace

std::span<const ExportFormat> ExportFormats() { return kFormats; }

}  // namespace vramtrace
