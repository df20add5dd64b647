#include "views/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "views/markdown.h"
#include "views/notes.h"
#include "views/peaks.h"
#include "views/text.h"

namespace vramtrace {
namespace {

using Side = DiffLine::Side;

constexpr size_t kChangesShown = 12;

std::vector<Side> SidesOf(const std::optional<Contender>& run) {
  if (!run) return {};
  const Replay& replay = *run->process->replay;
  std::vector<Side> sides;
  for (const LineTotals& line : run->tally().Lines()) {
    sides.push_back({&replay.sites()[line.site], &replay.process(), line.high_bytes,
                     replay.catalog().FindShape(line.largest_shape)});
  }
  // Lines with the same text are paired in the order in which they stand.
  std::sort(sides.begin(), sides.end(), [](const Side& a, const Side& b) {
    return std::tie(a.site->symbol.file, a.site->symbol.line, a.site->module, a.site->offset) <
           std::tie(b.site->symbol.file, b.site->symbol.line, b.site->module, b.site->offset);
  });
  return sides;
}

std::string PathOf(const Side& side) {
  return side.site->has_line() ? FileOrAddress(*side.site, *side.process) : side.site->module;
}

std::string FileNameOf(const Side& side) { return Path(PathOf(side)).filename(); }

std::string WithoutSpaces(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
  return text;
}

// Each way is tried on the lines that the ways before it left over. An empty key matches nothing.
std::string MatchingKey(const Side& side, int way) {
  const Site& site = *side.site;
  const std::string function = '\n' + site.symbol.function + '\n';
  const std::string text = WithoutSpaces(site.source);
  const std::string number = std::to_string(site.has_line() ? site.symbol.line : site.offset);
  switch (way) {
    case 0:
      return text.empty() ? "" : PathOf(side) + function + text;
    case 1:  // In another folder.
      return FileNameOf(side) + function + (text.empty() ? number : text);
    case 2:  // In a file of another name.
      return text.empty() ? "" : function + text;
    default:  // With no text to go by.
      return text.empty() ? FileNameOf(side) + function : "";
  }
}

constexpr int kWays = 4;

std::vector<DiffLine> Match(std::vector<Side> before, std::vector<Side> after) {
  std::vector<DiffLine> lines;
  for (int way = 0; way < kWays; ++way) {
    std::map<std::string, std::pair<std::deque<Side>, std::deque<Side>>> alike;
    for (const Side& side : std::exchange(before, {}))
      alike[MatchingKey(side, way)].first.push_back(side);
    for (const Side& side : std::exchange(after, {}))
      alike[MatchingKey(side, way)].second.push_back(side);
    for (auto& [key, sides] : alike) {
      auto& [earlier, later] = sides;
      while (!key.empty() && !earlier.empty() && !later.empty()) {
        // Where a line has come or gone among its like, it is the one whose bytes have no match.
        const bool differ = earlier.front().bytes != later.front().bytes;
        if (differ && later.size() > earlier.size()) {
          after.push_back(later.front());
        } else if (differ && earlier.size() > later.size()) {
          before.push_back(earlier.front());
          earlier.pop_front();
          continue;
        } else {
          lines.push_back({earlier.front(), later.front(), later.front()});
          earlier.pop_front();
        }
        later.pop_front();
      }
      before.insert(before.end(), earlier.begin(), earlier.end());
      after.insert(after.end(), later.begin(), later.end());
    }
  }
  for (const Side& side : before) lines.push_back({side, std::nullopt, side});
  for (const Side& side : after) lines.push_back({std::nullopt, side, side});
  return lines;
}

uint64_t BytesOf(const std::optional<Side>& side) { return side ? side->bytes : 0; }
std::string ShapeOf(const std::optional<Side>& side) {
  return side ? FormatShape(side->largest) : "";
}

uint64_t Distance(uint64_t a, uint64_t b) { return std::max(a, b) - std::min(a, b); }

// What follows from a change is often larger than the change. So a new line of some weight goes
// first when the peak rose, and one that has gone when it fell, unless it was only reworded.
void Rank(std::vector<DiffLine>& lines, bool rose) {
  std::map<std::tuple<std::string, std::string, uint64_t>, int> sides_seen;
  const auto twin_key = [](const DiffLine& line) {
    const Side& side = line.latest;
    return std::tuple(FileNameOf(side), side.site->symbol.function, side.bytes);
  };
  uint64_t largest = 0;
  for (const DiffLine& line : lines) {
    if (!line.before || !line.after) sides_seen[twin_key(line)] |= line.before ? 1 : 2;
    largest = std::max(largest, Distance(BytesOf(line.before), BytesOf(line.after)));
  }
  const auto weight = [&](const DiffLine& line) {
    const bool lone = !line.before || !line.after;
    if (lone && sides_seen[twin_key(line)] == 3) return std::tuple(false, false, uint64_t{0});
    const uint64_t change = Distance(BytesOf(line.before), BytesOf(line.after));
    const bool with_peak = (BytesOf(line.after) > BytesOf(line.before)) == rose;
    return std::tuple(with_peak, lone && change >= largest / 10, change);
  };
  std::stable_sort(lines.begin(), lines.end(), [&weight](const DiffLine& a, const DiffLine& b) {
    return weight(a) > weight(b);
  });
}

std::string FormatDifference(uint64_t before, uint64_t after) {
  if (before == after) return "same";
  return (after > before ? '+' : '-') + FormatBytes(Distance(before, after));
}

std::vector<std::string> ChangeRow(const DiffLine& line) {
  const Side& side = line.latest;
  std::string place = FormatPlace(*side.site, *side.process);
  if (!line.before || !line.after) {
    place += line.after ? " (new)" : " (removed)";
  } else if (line.before->site->symbol.line != side.site->symbol.line) {
    place += fmt::format(" (was {})", line.before->site->symbol.line);
  }
  std::string shape = FormatShape(side.largest);
  if (line.before && ShapeOf(line.before) != shape) shape = ShapeOf(line.before) + " -> " + shape;
  const auto bytes = [](const std::optional<Side>& of) {
    return of ? FormatBytes(of->bytes) : "-";
  };
  return {FormatDifference(BytesOf(line.before), BytesOf(line.after)),
          bytes(line.before),
          bytes(line.after),
          shape,
          place,
          Printable(side.site->source)};
}

std::string FormatPeaks(const std::string& device, uint64_t before, uint64_t after) {
  std::string change = FormatDifference(before, after);
  if (before != 0 && before != after) {
    change += fmt::format(", {:+.1f}%",
                          100 * (static_cast<double>(after) / static_cast<double>(before) - 1));
  }
  return fmt::format("{}  peak {} -> {} ({})", device, FormatBytes(before), FormatBytes(after),
                     change);
}

std::string FormatPeaks(const Diff& diff) {
  std::string device = diff.after ? diff.after->device.Name() : "nothing";
  if (diff.before && diff.before->device.Name() != device)
    device = diff.before->device.Name() + " -> " + device;
  return FormatPeaks(device, diff.peak_before(), diff.peak_after());
}

// What the two heaviest devices, and the lines on them, do not show.
std::vector<std::string> ComparisonNotes(const Analysis& before, const Analysis& after) {
  if (AreOneRun(before, after)) return {"these two are the same run"};
  std::vector<std::string> notes;
  for (const auto& [name, run] : {std::pair("earlier", &before), std::pair("later", &after)}) {
    if (const std::optional<RunFailure>& failure = run->failure) {
      notes.push_back(fmt::format("the {} run {}", name, FormatRunFailure(*failure)));
    }
  }
  const std::optional<Contender> shown = Heaviest(after);
  for (const PeakChange& change : ComparePeaks(before, after)) {
    if (change.growth() == 0 || !shown || change.device == shown->device) continue;
    notes.push_back(fmt::format("{}; --device {} compares its lines",
                                FormatPeaks(change.device.Name(), change.before, change.after),
                                change.device.Name()));
    break;
  }
  return notes;
}

std::string FormatCounts(const Diff& diff) {
  return fmt::format("{} changed, {} the same; {} moved", FormatCount(diff.lines.size(), "line"),
                     FormatCount(diff.unchanged), FormatCount(diff.moved));
}

}  // namespace

bool AreOneRun(const Analysis& before, const Analysis& after) {
  const auto identity = [](const ProcessAnalysis& process) {
    return std::tuple(process.info().start_unix_us, process.info().pid, process.info().host);
  };
  std::set<std::tuple<int64_t, int32_t, std::string>> earlier;
  for (const ProcessAnalysis& process : before.processes) earlier.insert(identity(process));
  return std::any_of(after.processes.begin(), after.processes.end(),
                     [&](const ProcessAnalysis& it) {
                       return it.info().pid != 0 && earlier.contains(identity(it));
                     });
}

Diff::Diff(const Analysis& earlier, const Analysis& later)
    : before(Heaviest(earlier)), after(Heaviest(later)) {
  for (const DiffLine& line : Match(SidesOf(before), SidesOf(after))) {
    if (line.before && line.after &&
        line.before->site->symbol.line != line.after->site->symbol.line)
      ++moved;
    if (line.before && line.after && BytesOf(line.before) == BytesOf(line.after) &&
        ShapeOf(line.before) == ShapeOf(line.after)) {
      ++unchanged;
    } else {
      lines.push_back(line);
    }
  }
  Rank(lines, peak_after() >= peak_before());
}

std::string FormatDiff(const Diff& diff, const Analysis& before, const Analysis& after, bool all) {
  std::string text = FormatPeaks(diff) + '\n';
  const size_t shown = all ? diff.lines.size() : std::min(diff.lines.size(), kChangesShown);
  if (shown > 0) {
    std::vector<std::vector<std::string>> rows = {{"change", "before", "after", "largest", "line"}};
    for (size_t i = 0; i < shown; ++i) rows.push_back(ChangeRow(diff.lines[i]));
    DropEmptyColumns(rows);
    text += "\neach line's own high-water mark:\n" + FormatTable(rows, 3) +
            FormatLeftOut(diff.lines.size() - shown, "line");
  }
  text += '\n' + FormatCounts(diff) + '\n';
  for (const auto& [name, analysis] : {std::pair("before", &before), std::pair("after", &after)}) {
    text +=
        fmt::format("{}: {}\n{}", name, Printable(analysis->name.native()), FormatNotes(*analysis));
  }
  for (const std::string& note : ComparisonNotes(before, after)) text += "note: " + note + '\n';
  return text;
}

std::string DiffMarkdown(const Diff& diff, const Analysis& before, const Analysis& after, bool all,
                         const std::optional<std::string>& failure) {
  std::string text = fmt::format("### vramtrace: {}\n\n", FormatPeaks(diff));
  if (failure) text += fmt::format("**FAIL:** {}\n\n", markdown::Code(Printable(*failure)));
  const size_t shown = all ? diff.lines.size() : std::min(diff.lines.size(), kChangesShown);
  if (shown > 0) {
    text +=
        "Each line's own high-water mark:\n\n"
        "| Change | Before | After | Largest | Line | Source |\n|--:|--:|--:|---|---|---|\n";
    for (size_t i = 0; i < shown; ++i) {
      const std::vector<std::string> row = ChangeRow(diff.lines[i]);
      text += fmt::format("| **{}** | {} | {} | {} | {} | {} |\n", row[0], row[1], row[2],
                          markdown::Cell(row[3]), markdown::Cell(row[4]), markdown::Cell(row[5]));
    }
    text += '\n';
  }
  text += FormatCounts(diff);
  if (shown < diff.lines.size()) text += fmt::format(". The first {} are shown", shown);
  text +=
      fmt::format(".\n\nBefore: {}. After: {}.\n", markdown::Code(Printable(before.name.native())),
                  markdown::Code(Printable(after.name.native())));
  for (const std::string& note : DiffNotes(before, after)) {
    text += fmt::format("\n> {}\n", markdown::Code(Printable(note)));
  }
  return text;
}

std::vector<std::string> DiffNotes(const Analysis& before, const Analysis& after) {
  std::vector<std::string> notes = ComparisonNotes(before, after);
  for (const std::string& note : Notes(before)) notes.push_back("before: " + note);
  for (const std::string& note : Notes(after)) notes.push_back("after: " + note);
  return notes;
}

}  // namespace vramtrace
