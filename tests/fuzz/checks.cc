#include "checks.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "export/formats.h"
#include "format/stats.h"
#include "format/text.h"
#include "log/log_files.h"
#include "report/page_data.h"
#include "top/screen.h"
#include "views/diff.h"
#include "views/leaks.h"
#include "views/lines.h"
#include "views/live.h"
#include "views/summary.h"

namespace vramtrace::fuzz {
namespace {

// Worked out on the bytes, and with another UTF-8 decoder than the views'.
void CheckText(std::string_view text) {
  bool ascii = true;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    if ((byte >= ' ' && byte <= '~') || byte == '\n') continue;
    ascii = false;
    const auto begins_within = [rest = text.substr(i)](std::string_view low, const char* high) {
      return rest.substr(0, low.size()) >= low && rest.substr(0, low.size()) <= high;
    };
    Require(byte >= 0x80 && !begins_within("\xc2\x80", "\xc2\x9f"), "no control character");
    // NOLINTBEGIN(misc-misleading-bidirectional)
    Require(!begins_within("\xe2\x80\xa8", "\xe2\x80\xae") &&
                !begins_within("\xe2\x81\xa6", "\xe2\x81\xa9"),
            "no bidirectional override or line separator");
    // NOLINTEND(misc-misleading-bidirectional)
  }
  if (!ascii) nlohmann::json(text).dump();  // Throws unless it is UTF-8.
}

void CheckSums(const Tally& tally) {
  uint64_t live = 0;
  uint64_t at_peak = 0;
  for (const LineTotals& line : tally.Lines()) {
    live += line.live_bytes;
    at_peak += line.at_peak_bytes;
  }
  Require(live == tally.totals().live_bytes && at_peak == tally.totals().peak_bytes,
          "the lines add up to the totals");
}

// Sometimes none, and else each key in turn.
std::optional<GroupBy> ChooseKey(size_t choice) {
  const size_t index = choice % (GroupKeys().size() + 2);
  return index < GroupKeys().size() ? std::optional(GroupKeys()[index].by) : std::nullopt;
}

void AskQuestions(const Analysis& analysis, size_t choice, std::string& text,
                  std::vector<std::string>& objects) {
  const std::optional<GroupBy> by = ChooseKey(choice);
  const Diff diff = Compare(analysis, analysis, by.value_or(GroupBy::kLine));
  Require(diff.rows.empty(), "a run does not differ from itself");
  text += FormatDiff(diff, true, {}) + FormatLeaks(analysis, true, {});
  objects.insert(objects.end(), {DiffJson(diff), LeaksJson(analysis)});

  for (const Snapshot& snapshot : TakeSnapshots(analysis, Moment(), Helpers::kInclude)) {
    Require(snapshot.Total(Layer::kInUse).bytes ==
                (*snapshot.account)[Layer::kInUse].totals().live_bytes,
            "live blocks add up");
  }
  constexpr std::array kMoments = {Moment::kEnd, Moment::kPeak, Moment::kOutOfMemory};
  const LiveOptions live{{kMoments[choice % kMoments.size()]}, by};
  text += FormatLive(analysis, live, {});
  objects.push_back(LiveJson(analysis, live));

  const std::optional<ProcessDevice> heaviest = Heaviest(analysis);
  if (!heaviest) return;
  if (by) {
    const Tally groups = SumOverRun(analysis, *heaviest, *by).tally;
    CheckSums(groups);
    Require(groups.totals().peak_bytes == heaviest->peak(), "every key gives the same peak");
  }
  const Stats stats = FindStats(analysis, *heaviest, live.moment);
  text += FormatStats(stats, analysis, {});
  objects.push_back(StatsJson(stats, analysis));
}

// Each input gets one of these, as each replays it several times.
void Show(const Path& run, const Analysis& analysis, size_t choice, std::string& text,
          std::vector<std::string>& objects) {
  const std::span formats = ExportFormats();
  const size_t which = choice / kLayers.size() % (formats.size() + 3);
  if (which < formats.size()) {
    const ExportFormat& format = formats[which];
    const auto write = [&](std::string_view bytes) {
      if (format.kind.default_file == nullptr) text += bytes;
    };
    try {
      format.run({analysis, Moment{Moment::kPeak}, ChooseKey(choice), write});
    } catch (const Error& error) {
      text += Printable(error.what());  // There is no device.
    }
  } else if (which == formats.size()) {
    top::Job job(FindRun(run), analysis.selection);
    try {
      job.CatchUp(top::Clock::time_point::max());
    } catch (const Error&) {
      return;
    }
    // Its clock and its states go by what a collector has done, so its text is not compared.
    for (const std::string& line : top::DrawJob(job, {})) CheckText(line);
  } else {
    const Diff diff = Compare(analysis, analysis, GroupBy::kLine);
    text += DiffMarkdown(diff, true, std::nullopt);
    objects.push_back(which % 2 == 0 ? ReportData(analysis, ChooseKey(choice))
                                     : DiffData(diff, std::nullopt));
    Require(objects.back().find('<') == std::string::npos, "a page's data has no markup");
  }
}

}  // namespace

Scratch::Scratch()
    : path_(std::filesystem::temp_directory_path() / fmt::format("vramtrace-fuzz-{}", getpid())) {
  std::filesystem::remove_all(path_);
  Require(std::filesystem::create_directory(path_), "the scratch folder is new");
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Scratch::Put(const Path& name, std::string_view bytes) const {
  File(path_ / name, O_WRONLY | O_CREAT | O_TRUNC).Write(bytes);
}

void Require(bool holds, std::string_view property) {
  if (holds) return;
  fmt::print(stderr, "this property fails: {}\n", property);
  std::abort();
}

std::optional<std::string> CheckViews(const Path& run, size_t choice) {
  Selection selection;
  selection.layer = kLayers[choice % kLayers.size()];
  std::optional<Analysis> analysis;
  try {
    analysis = Analyze(FindRun(run), selection);
  } catch (const Error&) {
    return std::nullopt;
  }
  for (const ProcessAnalysis& process : analysis->processes) {
    for (const auto& [device, account] : process.accounts) {
      for (const Layer layer : kLayers) CheckSums((*account)[layer]);
    }
  }
  std::string text = FormatSummary(*analysis, {}) + FormatLines(*analysis, {});
  std::vector<std::string> objects = {SummaryJson(*analysis), LinesJson(*analysis)};
  AskQuestions(*analysis, choice, text, objects);
  Show(run, *analysis, choice, text, objects);
  for (const std::string& json : objects) {
    Require(nlohmann::json::accept(json), "JSON parses");
    text += json;
  }
  for (const bool fold : {true, false}) {
    PrintLogs(*analysis, {.fold = fold}, [&text](std::string_view more) { text += more; });
  }
  PrintLogs(*analysis, {.between_marks = true}, [&text](std::string_view more) { text += more; });
  CheckText(text);
  return text;
}

}  // namespace vramtrace::fuzz
