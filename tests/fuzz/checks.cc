#include "checks.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "views/json.h"
#include "views/lines.h"
#include "views/log.h"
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
      for (const Tally& tally : account->tallies) CheckSums(tally);
    }
  }
  std::string text = FormatSummary(*analysis) + FormatLines(*analysis);
  for (const std::string& json : {SummaryJson(*analysis), LinesJson(*analysis)}) {
    Require(nlohmann::json::accept(json), "JSON parses");
    text += json;
  }
  for (const bool fold : {true, false}) {
    PrintLogs(*analysis, fold, [&text](std::string_view more) { text += more; });
  }
  CheckText(text);
  return text;
}

}  // namespace vramtrace::fuzz
