#include "views/text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "host/printable.h"

namespace vramtrace {

std::string FormatBytes(uint64_t bytes) {
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.{}f} {}", value, unit < 2 ? 1 : 2, kUnits[unit]);
}

std::string FormatCount(uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", FormatCount(count / 1000), count % 1000);
}

std::string FormatCount(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", FormatCount(count), noun, count == 1 ? "" : "s");
}

std::string FormatDuration(uint64_t microseconds) {
  const double seconds = static_cast<double>(microseconds) / 1e6;
  if (seconds < 1) return fmt::format("{} ms", microseconds / 1000);
  if (seconds < 600) return fmt::format("{:.1f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

std::string FormatLeftOut(uint64_t count, std::string_view noun) {
  if (count == 0) return {};
  return fmt::format("  {}; --all shows {}\n", FormatCount(count, fmt::format("more {}", noun)),
                     count == 1 ? "it" : "them");
}

std::string FormatTime(int64_t unix_us, const char* format) {
  const time_t seconds = unix_us / 1'000'000;
  tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &local)};
}

std::string Printable(std::string_view text) {
  std::string result(text);
  result.resize(protocol::MakePrintable(result));
  return result;
}

std::string FileOrAddress(const Site& site, const ProcessInfo& process) {
  if (!site.has_line() && !site.module.empty()) {
    return Printable(
        fmt::format("{}+{:#x}", site.module.substr(site.module.rfind('/') + 1), site.offset));
  }
  if (!site.cell.empty()) return Printable(site.cell);
  std::string_view file = site.symbol.file;
  if (file.empty()) return "<unknown>";
  if (!process.directory.empty() && file.starts_with(process.directory + '/')) {
    file.remove_prefix(process.directory.size() + 1);
  }
  return Printable(file);
}

std::string FormatPlace(const Site& site, const ProcessInfo& process) {
  std::string where = FileOrAddress(site, process);
  if (site.has_line()) return fmt::format("{}:{}", where, site.symbol.line);
  if (site.symbol.function.empty()) return where;
  if (site.symbol.file.empty() && site.module.empty()) return Printable(site.symbol.function);
  return fmt::format("{} ({})", Printable(site.symbol.function), where);
}

std::string_view LayerName(Layer layer) {
  constexpr std::array kNames = {"driver", "framework", "in_use", "imported"};
  return kNames[static_cast<size_t>(layer)];
}

std::string_view SourceName(Role role, NameId name, const Sites& sites) {
  if (role == Role::kTensor) return "PyTorch";
  return role == Role::kWorkspace ? "workspace" : std::string_view(sites.names()[name]);
}

std::string_view DtypeName(int32_t dtype) {
  // In the order of c10::ScalarType, which only ever grows.
  // clang-format off
  constexpr std::array kNames = {
      "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64", "complex32",
      "complex64", "complex128", "bool", "qint8", "quint8", "qint32", "bfloat16", "quint4x2",
      "quint2x4", "bits1x8", "bits2x4", "bits4x2", "bits8", "bits16", "float8_e5m2",
      "float8_e4m3fn", "float8_e5m2fnuz", "float8_e4m3fnuz", "uint16", "uint32", "uint64", "uint1",
      "uint2", "uint3", "uint4", "uint5", "uint6", "uint7", "int1", "int2", "int3", "int4", "int5",
      "int6", "int7", "float8_e8m0fnu", "float4_e2m1fn_x2", "bcomplex32", "float8_e5m3fnu"};
  // clang-format on
  return static_cast<size_t>(dtype) < kNames.size() ? kNames[static_cast<size_t>(dtype)] : "";
}

std::string FormatShape(const Shape* shape) {
  if (shape == nullptr) return {};
  std::string type(DtypeName(shape->dtype));
  if (type.empty())
    type = shape->item_bytes <= 1 ? "bytes" : fmt::format("{}-byte", shape->item_bytes);
  return fmt::format("{}[{}]", type, fmt::join(shape->sizes, ", "));
}

void DropEmptyColumns(std::vector<std::vector<std::string>>& rows) {
  for (size_t i = rows.front().size(); i-- > 0;) {
    const auto has_it = [i](const auto& row) { return !row.at(i).empty(); };
    if (std::any_of(rows.begin() + 1, rows.end(), has_it)) continue;
    for (auto& row : rows) row.erase(row.begin() + static_cast<ptrdiff_t>(i));
  }
}

std::string FormatTable(const std::vector<std::vector<std::string>>& rows, size_t numeric) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += "  " + (i < numeric ? padding + row[i] : row[i] + padding);
    }
    absl::StripTrailingAsciiWhitespace(&line);
    table += line + '\n';
  }
  return table;
}

}  // namespace vramtrace
