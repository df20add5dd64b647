#include "views/budget.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <cmath>

#include "base/error.h"
#include "protocol/settings.h"
#include "views/ranks.h"
#include "views/text.h"

namespace vramtrace {
namespace {

std::optional<std::string> Unfitness(const Analysis& run) {
  const std::string folder = Printable(run.folder.native());
  if (!Heaviest(run)) return folder + " has no allocations, so it proves nothing";
  if (!run.complete) return folder + " is incomplete, so its peak may have been higher";
  return std::nullopt;
}

uint64_t PeakOf(const Analysis& run) {
  const std::optional<Contender> heaviest = Heaviest(run);
  return heaviest ? heaviest->peak() : 0;
}

}  // namespace

std::optional<uint64_t> ParseBytes(std::string text) {
  if (const uint64_t bytes = protocol::ParseSize(text.c_str())) return bytes;
  // ParseSize gives 0 for nonsense too.
  const size_t zeros = text.find_first_not_of("0.");
  const bool is_zero =
      text.starts_with('0') && protocol::ParseSize(text.replace(0, zeros, "1").c_str()) != 0;
  return is_zero ? std::optional<uint64_t>(0) : std::nullopt;
}

Budget Budget::Parse(const std::string& text, bool takes_share) {
  Budget budget{std::string(absl::StripAsciiWhitespace(text)), 0, {}};
  absl::string_view number = absl::StripPrefix(budget.text, "+");
  if (double percent = 0; takes_share && absl::ConsumeSuffix(&number, "%") &&
                          absl::SimpleAtod(number, &percent) && std::isfinite(percent) &&
                          percent >= 0) {
    budget.percent = percent;
    return budget;
  }
  if (const std::optional<uint64_t> bytes =
          ParseBytes(std::string(absl::StripPrefix(budget.text, "+")))) {
    budget.bytes = *bytes;
    return budget;
  }
  throw Error("--fail-over is '{}', which is not {}", text,
              takes_share ? "a share such as 5% or a size such as 100MiB" : "a size such as 8GiB");
}

std::optional<std::string> Budget::Check(const Analysis& run) const {
  if (PeakOf(run) <= bytes) return Unfitness(run);
  return fmt::format("the peak of {} is over {}", FormatBytes(PeakOf(run)), Printable(text));
}

std::optional<std::string> Budget::Check(const Analysis& before, const Analysis& after) const {
  for (const Analysis* run : {&before, &after}) {
    if (std::optional<std::string> why = Unfitness(*run)) return why;
  }
  const uint64_t base = PeakOf(before);
  const uint64_t growth = PeakOf(after) - std::min(PeakOf(after), base);
  const bool over = percent
                        ? 100 * static_cast<double>(growth) > *percent * static_cast<double>(base)
                        : growth > bytes;
  if (!over) return std::nullopt;
  return fmt::format("the peak grew by {}, which is over {}", FormatBytes(growth), Printable(text));
}

}  // namespace vramtrace
