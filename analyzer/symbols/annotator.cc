#include "symbols/annotator.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <fstream>

#include "base/file.h"

namespace vramtrace {
namespace {

constexpr uintmax_t kMaxSourceBytes = 16 << 20;
constexpr size_t kMaxLineBytes = 200;
constexpr size_t kMaxCachedSources = 256;

std::string Shorten(absl::string_view line) {
  line = absl::StripAsciiWhitespace(absl::StripPrefix(line, "\xef\xbb\xbf"));
  if (line.size() <= kMaxLineBytes) return std::string(line);
  size_t end = kMaxLineBytes;
  while (end > 0 && (line[end] & 0xc0) == 0x80) --end;  // Keeps UTF-8 characters whole.
  return std::string(line.substr(0, end)) + "...";
}

// A file that was edited after the process began may no longer have the lines that ran.
std::vector<std::string> ReadSource(const std::string& file, int64_t start_unix_us) {
  std::error_code error;
  if (!file.starts_with('/') || std::filesystem::file_size(file, error) > kMaxSourceBytes ||
      ChangedSince(file, start_unix_us)) {
    return {};
  }
  std::vector<std::string> lines;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) lines.push_back(Shorten(line));
  return lines;
}

}  // namespace

void Annotator::OnFact(const Fact& fact) {
  if (const auto* process = std::get_if<ProcessInfo>(&fact)) {
    process_ = *process;
  } else if (const auto* module = std::get_if<Module>(&fact)) {
    modules_.push_back(*module);
  } else if (const auto* code = std::get_if<Code>(&fact)) {
    code_files_.push_back(AbsoluteSourcePath(code->file, process_.directory));
  } else if (const auto* frame = std::get_if<Frame>(&fact); frame != nullptr && annotating_) {
    Annotate(*frame);
  }
  next_.OnFact(fact);
}

void Annotator::Annotate(const Frame& frame) {
  const uint64_t index = frame.owner - 1;
  if (frame.kind == FrameKind::kPython) {
    if (index < code_files_.size()) {
      AddSourceLine(code_files_[index], static_cast<uint32_t>(frame.position));
    }
    return;
  }
  if (index >= modules_.size() || !addresses_done_.emplace(frame.owner, frame.position).second) {
    return;
  }
  std::vector<Symbol> symbols =
      symbolizer_.LookUp(modules_[index], frame.position, process_.start_unix_us);
  for (const Symbol& symbol : symbols) AddSourceLine(symbol.file, symbol.line);
  if (!symbols.empty())
    next_.OnFact(AddressSymbols{frame.owner, frame.position, std::move(symbols)});
}

void Annotator::AddSourceLine(const std::string& file, uint32_t line) {
  if (line == 0 || !lines_done_.emplace(file, line).second) return;
  if (sources_.size() >= kMaxCachedSources) sources_.clear();
  const auto [source, is_new] = sources_.try_emplace(file);
  if (is_new) source->second = ReadSource(file, process_.start_unix_us);
  if (line <= source->second.size()) next_.OnFact(SourceLine{file, line, source->second[line - 1]});
}

}  // namespace vramtrace
