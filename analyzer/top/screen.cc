#include "top/screen.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "format/contents.h"
#include "format/keepers.h"
#include "format/leaks.h"
#include "format/names.h"
#include "format/table.h"
#include "format/text.h"
#include "host/printable.h"

namespace vramtrace::top {
namespace {

using Lines = std::vector<std::string>;

constexpr size_t kAxisWidth = 12;

void Append(Lines& lines, const std::string& text) {
  for (const auto line : absl::StrSplit(text, '\n', absl::SkipEmpty())) lines.emplace_back(line);
}

std::string Cut(const std::string& line, size_t columns) {
  size_t end = 0;
  for (; end < line.size() && columns > 0; --columns) {
    end += protocol::FirstCharacter(std::span(line).subspan(end)).bytes;
  }
  return line.substr(0, end);
}

const Leak* AlarmOf(const Job::Row& row) {
  for (const Leak& leak : row.process->leaks().lines) {
    if (leak.is_alarm() && leak.device == row.device) return &leak;
  }
  return nullptr;
}

std::string StateOf(const Job::Row& row) {
  constexpr std::array kStates = {"exited",          "called exec", "killed", "running",
                                  "on another host", "cut short",   "damaged"};
  const Outcome& outcome = row.process->outcome();
  std::string state = kStates.at(outcome.state);
  if (row.account->out_of_memory > 0)
    state += row.process->analysis().HasRecovered(*row.account)
                 ? ", recovered from an out-of-memory"
                 : ", OUT OF MEMORY";
  if (const Leak* leak = AlarmOf(row))
    state += leak->kind == LeakKind::kGarbage ? ", GARBAGE" : ", GROWING";
  if (const uint64_t lost = outcome.lost_events) {
    state += fmt::format(", {} lost", FormatCount(lost, "event"));
  }
  return state;
}

// As many rows as fit, with the chosen one among them.
std::string FormatTotals(const std::vector<Job::Row>& rows, size_t chosen, size_t most,
                         Layer layer) {
  Rows table = {{"", "now", "peak", "reserved", "capacity", "device", "who", "state"}};
  const size_t first = chosen / most * most;
  for (size_t i = first; i < std::min(rows.size(), first + most); ++i) {
    const Account& account = *rows[i].account;
    const uint64_t reserved = account[Layer::kDriver].totals().live_bytes;
    const uint64_t capacity = account.footprint.latest().value_or(DeviceSample{}).capacity_bytes;
    table.push_back({i == chosen ? ">" : "", FormatBytes(account[layer].totals().live_bytes),
                     FormatBytes(account[layer].totals().peak_bytes),
                     account[Layer::kDriver].used() ? FormatBytes(reserved) : "",
                     capacity != 0 ? FormatBytes(capacity) : "", rows[i].device.Name(),
                     ShortProcessLabel(rows[i].process->replay().process()), StateOf(rows[i])});
  }
  return FormatTable(table, 5) +
         (rows.size() > most ? fmt::format("     {} of {}", chosen + 1, rows.size()) : "");
}

// The most that was held in each of equal periods, from the first change until now.
std::vector<uint64_t> Heights(const std::vector<TimelinePoint>& levels, uint64_t end_us,
                              size_t columns) {
  std::vector<uint64_t> heights(columns);
  const uint64_t first_us = levels.front().time_us;
  const double column_us =
      (static_cast<double>(end_us - first_us) + 1) / static_cast<double>(columns);
  size_t column = 0;
  uint64_t held = 0;
  for (const TimelinePoint& level : levels) {
    const auto own = static_cast<size_t>(static_cast<double>(level.time_us - first_us) / column_us);
    while (column < std::min(own, columns - 1)) heights[++column] = held;
    held = level.bytes;
    heights[column] = std::max(heights[column], held);
  }
  while (++column < columns) heights[column] = held;
  return heights;
}

void DrawSparkline(Lines& lines, const Job::Row& row, const Screen& screen) {
  constexpr std::array kBlocks = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::array kPlain = {" ", "_", "_", ".", "-", "-", "=", "=", "#"};
  const std::vector<TimelinePoint> levels = row.process->history(row.device).points.Kept();
  if (levels.empty() || screen.columns <= kAxisWidth + 1) return;
  const uint64_t end_us = row.process->time_us();
  const std::vector<uint64_t> heights = Heights(levels, end_us, screen.columns - kAxisWidth - 1);
  const uint64_t top = std::max<uint64_t>(*std::max_element(heights.begin(), heights.end()), 1);
  const size_t tall = std::clamp<size_t>(screen.rows / 6, 1, 6);
  for (size_t level = tall; level-- > 0;) {
    std::string line =
        fmt::format("{:>{}} ", level + 1 == tall ? FormatBytes(top) : "", kAxisWidth - 1);
    for (const uint64_t height : heights) {
      const double share = static_cast<double>(height) / static_cast<double>(top);
      const double eighths =
          std::ceil(8 * (share * static_cast<double>(tall) - static_cast<double>(level)));
      line += (screen.has_unicode ? kBlocks : kPlain)
                  .at(static_cast<size_t>(std::clamp(eighths, 0.0, 8.0)));
    }
    lines.push_back(line);
  }
  const std::string start = std::string(kAxisWidth, ' ') + FormatDuration(levels.front().time_us);
  const size_t room = screen.columns - 1 - std::min(screen.columns - 1, start.size());
  lines.push_back(fmt::format("{}{:>{}}", start, ' ' + FormatDuration(end_us), room));
}

std::string FormatSpeed(int64_t bytes) {
  if (bytes == 0) return {};
  return fmt::format("{}{}/s", bytes > 0 ? '+' : '-', FormatBytes(std::abs(bytes)));
}

// A long path keeps the end, which tells the file.
std::string ShortPlace(const Site& site, const ProcessInfo& process, size_t room) {
  std::string place = FormatPlace(site, process);
  if (!site.has_line() || place.size() <= room) return place;
  const size_t slash = std::min(place.find('/', place.size() - room), place.rfind('/'));
  return slash == std::string::npos ? place : place.substr(slash + 1);
}

std::string FormatHolders(const Job::Row& row, Layer layer, const Screen& screen) {
  const Replay& replay = row.process->replay();
  const Trend& trend = row.process->history(row.device).trend;
  const auto rate = [&trend](const LineTotals& line) { return trend.BytesPerSecond(line.site); };
  const auto weight = [&](const LineTotals& line) {
    return std::tuple(screen.by_growth ? rate(line) : 0, line.live_bytes, line.high_bytes);
  };
  std::vector<LineTotals> lines = (*row.account)[layer].Lines();
  std::stable_sort(lines.begin(), lines.end(),
                   [&weight](const auto& a, const auto& b) { return weight(a) > weight(b); });
  lines.resize(std::min(lines.size(), screen.rows));
  Rows table = {{screen.by_growth ? "held" : "[held]", screen.by_growth ? "[growth]" : "growth",
                 "highest", "blocks", "line"}};
  for (const LineTotals& line : lines) {
    const Site& site = replay.sites()[line.site];
    table.push_back({FormatBytes(line.live_bytes), FormatSpeed(rate(line)),
                     FormatBytes(line.high_bytes), FormatCount(line.live_blocks),
                     ShortPlace(site, replay.process(), screen.columns / 4),
                     Printable(site.source)});
  }
  return FormatTable(table, 4);
}

std::string FormatKept(const Job::Row& row, const Screen& screen) {
  const std::vector<Keeper> keepers = row.process->KeepersOn(row.device);
  if (keepers.empty())
    return "  no keeper is known; a process looks for them when it next makes a tensor\n";
  return FormatKeeperTable(keepers, row.process->replay(), screen.rows);
}

}  // namespace

Lines DrawJob(const Job& job, const Screen& screen) {
  constexpr std::array kStates = {"catching up", "running", "waiting for a process", "ended"};
  Lines lines = {
      fmt::format("vramtrace: {}  {}", kStates.at(job.state()), Printable(job.folder().native()))};
  for (const std::string& failure : job.Failures()) lines.push_back("note: " + Printable(failure));
  const size_t notes_end = lines.size();
  lines.emplace_back();
  const std::vector<Job::Row> rows = job.Rows();
  if (rows.empty()) {
    lines.emplace_back(job.state() == Job::kOver ? "  no allocation was seen"
                                                 : "  no allocation yet");
  } else {
    const size_t chosen = screen.chosen % rows.size();
    Append(lines, FormatTotals(rows, chosen, std::max<size_t>(screen.rows / 4, 1), job.layer()));
    lines.emplace_back();
    DrawSparkline(lines, rows[chosen], screen);
    const std::map<Device, Contents>& contents = rows[chosen].process->contents();
    if (const auto now = contents.find(rows[chosen].device); now != contents.end())
      lines.push_back("  " + FormatCategoriesInLine(now->second));
    if (const Leak* leak = AlarmOf(rows[chosen])) {
      lines.push_back(
          fmt::format("{} at {}: {}", FormatRate(*leak),
                      ShortPlace(rows[chosen].process->replay().sites()[leak->site],
                                 rows[chosen].process->replay().process(), screen.columns / 4),
                      FormatLeakTitle(*leak)));
      for (const std::string& line :
           FormatKeepers(std::span(leak->keepers).first(leak->keepers.empty() ? 0 : 1),
                         rows[chosen].process->replay(), false))
        lines.push_back("  " + line);
    } else {
      lines.emplace_back();
    }
    Append(lines, screen.by_keeper ? FormatKept(rows[chosen], screen)
                                   : FormatHolders(rows[chosen], job.layer(), screen));
  }
  lines.resize(std::min(lines.size(), screen.rows));
  for (size_t i = 0; i < lines.size(); ++i) {
    lines[i] = Cut(lines[i], screen.columns);
    if (i < notes_end)
      lines[i] = i == 0 ? screen.style.Heading(lines[i]) : screen.style.Note(lines[i]);
  }
  return lines;
}

}  // namespace vramtrace::top
