#include "log/log_entry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "format/names.h"
#include "format/text.h"

namespace vramtrace {
namespace {

double Mebibytes(uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

// "90.0", "0.1562", "0.000004": never an exponent, and never 0 for something.
std::string FormatRowMebibytes(uint64_t bytes) {
  std::string text = fmt::format("{:.{}f}", Mebibytes(bytes), bytes < 1024 ? 6 : 4);
  while (text.ends_with('0') && !text.ends_with(".0")) text.pop_back();
  return text;
}

std::string FormatTotals(uint64_t tensor_bytes, uint64_t in_use_bytes) {
  return fmt::format("Total Tensor Used Memory:{:<7.1f}Mb Total Allocated Memory:{:<7.1f}Mb",
                     Mebibytes(tensor_bytes), Mebibytes(in_use_bytes));
}

std::string FormatType(const Shape& shape, Role role) {
  if (!shape.dtype_name.empty()) return Printable(shape.dtype_name);
  const std::string_view dtype = DtypeName(shape);
  if (!dtype.empty()) return fmt::format("{}{}", Frameworks()[kPyTorch].dtype_prefix, dtype);
  const bool raw = shape.item_bytes <= 1 && role != Role::kTensor;
  return raw ? "bytes" : fmt::format("{}-byte", shape.item_bytes);
}

std::string FormatRow(const LogRow& row, const Replay& replay) {
  const RowKind& kind = row.kind;
  std::string size = fmt::format("({},)", kind.bytes);
  std::string type = "bytes";
  if (const Shape* shape = replay.catalog().FindShape(kind.shape)) {
    size =
        fmt::format("({}{})", fmt::join(shape->sizes, ", "), shape->sizes.size() == 1 ? "," : "");
    type = FormatType(*shape, kind.role);
  }
  if (kind.stream != 0) type += fmt::format(" | stream {:#x}", kind.stream);
  char sign = row.count > 0 ? '+' : '-';
  const char* verb = "Memory";
  if (kind.failed) {
    sign = '!';
    verb = "Failed";
    type += kind.status == 0 ? " | out of memory" : fmt::format(" | error {}", kind.status);
  } else if (kind.role == Role::kImported) {
    sign = '~';
    verb = row.count > 0 ? "Opened" : "Closed";
    type += " | imported";
  }
  const std::string source =
      kind.role == Role::kTensor
          ? std::string(Frameworks()[kind.framework].tensor_class)
          : Printable(SourceName(kind.role, kind.framework, kind.name, replay.sites()));
  const auto count = static_cast<uint64_t>(std::abs(row.count));
  return fmt::format("{} | {} * Size:{:<20} | {}: {} M | {:<20} | {}\n", sign, count, size, verb,
                     FormatRowMebibytes(count * kind.bytes), source, type);
}

}  // namespace

std::string FormatLogHeader(int64_t unix_us, const LogEntry& totals) {
  return fmt::format("GPU Memory Track | {} | {}\n\n", FormatTime(unix_us, "%d-%b-%y-%H:%M:%S"),
                     FormatTotals(totals.tensor_bytes, totals.in_use_bytes));
}

std::string FormatRows(const LogEntry& entry, const Replay& replay) {
  std::string text;
  for (const LogRow& row : entry.rows) text += FormatRow(row, replay);
  return text;
}

std::string FormatAt(const LogEntry& entry, const Site& site, const ProcessInfo& process) {
  const std::string& function = site.symbol.function;
  const std::string where =
      fmt::format("{} line {}: {}", FileOrAddress(site, process), site.symbol.line,
                  function.empty() ? "?" : Printable(function));
  return fmt::format("At {:<50} {}", where, FormatTotals(entry.tensor_bytes, entry.in_use_bytes));
}

std::string FormatLogEntry(const LogEntry& entry, const Replay& replay, Device device) {
  std::string text = FormatRows(entry, replay);
  if (!text.empty()) text += '\n';

  const Site& site = replay.sites()[entry.site];
  const uint64_t unix_us = static_cast<uint64_t>(replay.process().start_unix_us) + entry.time_us;
  text +=
      fmt::format("{}\n   {}", FormatAt(entry, site, replay.process()), FormatTimeOfDay(unix_us));
  if (device.kind != DeviceKind::kCpu)
    text += fmt::format("  reserved {:.1f} Mb", Mebibytes(entry.reserved_bytes));
  if (entry.temporary_peak != 0)
    text += fmt::format("  peak {:.1f} Mb", Mebibytes(entry.temporary_peak));
  if (!entry.mark.empty()) text += "  " + entry.mark;
  if (!site.source.empty()) text += "  # " + Printable(site.source);
  return text + "\n\n";
}

std::string FormatFold(const Fold& fold) {
  std::string change = "no net change";
  if (fold.in_use_after != fold.in_use_before) {
    const auto [low, high] = std::minmax(fold.in_use_before, fold.in_use_after);
    change = fmt::format("net {0}{1}, {0}{2} each time", fold.in_use_after == high ? '+' : '-',
                         FormatBytes(high - low), FormatBytes((high - low) / fold.repeats));
  }
  return fmt::format("... the last {} {} {} ({}) ...\n\n", FormatCount(fold.period),
                     fold.period == 1 ? "entry repeats" : "entries repeat",
                     FormatCount(fold.repeats, "more time"), change);
}

}  // namespace vramtrace
