#include "symbols/source_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fcntl.h>

#include "base/error.h"
#include "host/masked_source.h"
#include "symbols/file_version.h"
#include "trace/masking.h"

namespace vramtrace {
namespace {

constexpr uint64_t kMaxSourceBytes = 16 << 20;
constexpr size_t kMaxLineBytes = 200;
constexpr size_t kMaxCachedSources = 256;

std::string Trim(absl::string_view line) {
  line = absl::StripAsciiWhitespace(absl::StripPrefix(line, "\xef\xbb\xbf"));
  return std::string(line.substr(0, protocol::SourceMasker::kLongestLine));
}

// A line must be masked before it is shortened, since a secret that is cut short can look harmless.
std::string Shorten(const std::string& line) {
  if (line.size() <= kMaxLineBytes) return line;
  size_t end = kMaxLineBytes;
  while (end > 0 && (line[end] & 0xc0) == 0x80) --end;  // Keeps UTF-8 characters whole.
  return line.substr(0, end) + "...";
}

// Like Python and the compilers, this ends a line at a lone carriage return too.
std::vector<std::string> ReadLines(const Path& file, uint64_t bytes) try {
  const std::string text = File(file, O_RDONLY).ReadAt(0, bytes);
  std::vector<std::string> lines;
  size_t next = 0;
  for (const absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    const bool inside_crlf = next > 0 && text.compare(next - 1, 2, "\r\n") == 0;
    if (!inside_crlf) lines.push_back(Trim(line));
    next += line.size() + 1;
  }
  return lines;
} catch (const Error&) {
  return {};
}

}  // namespace

std::optional<SourceLine> SourceText::Find(const std::string& file, uint32_t line,
                                           int64_t loaded_us, int64_t built_us) {
  const std::optional<FileVersion> version = FileVersion::Of(file);
  if (!version || version->bytes > kMaxSourceBytes) return std::nullopt;
  if (version->changed_us > loaded_us) return SourceLine{file, line, "", Missing::kChanged};
  if (version->written_us > built_us) return SourceLine{file, line, "", Missing::kNewerThanBuild};

  if (lines_.size() >= kMaxCachedSources) lines_.clear();
  const auto [source, is_new] = lines_.try_emplace(file);
  if (is_new) {
    source->second = ReadLines(file, version->bytes);
    if (FileVersion::Of(file) != version) return SourceLine{file, line, "", Missing::kChanged};
  }
  if (line - 1 >= source->second.size()) return std::nullopt;
  return SourceLine{file, line, Shorten(MaskedSource(source->second[line - 1]))};
}

std::span<const std::string> SourceText::Lines(const std::string& file, int64_t loaded_us) {
  const std::optional<SourceLine> first = Find(file, 1, loaded_us, INT64_MAX);
  if (!first || first->missing != Missing::kNothing) return {};
  return lines_.at(file);
}

}  // namespace vramtrace
