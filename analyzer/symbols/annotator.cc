#include "symbols/annotator.h"

namespace vramtrace {
namespace {

// A program can create code objects without end, and the collector must not grow with it. So it
// keeps this many of the first ones, which tend to last, and as many of the newest. The tables of
// what has been annotated are emptied at this size, which only causes some records to be written
// again.
constexpr uint64_t kRemembered = 1 << 15;

}  // namespace

void Annotator::OnFact(const Fact& fact) {
  if (const auto* process = std::get_if<ProcessInfo>(&fact)) {
    process_ = *process;
  } else if (const auto* module = std::get_if<Module>(&fact)) {
    modules_.push_back(*module);
  } else if (const auto* code = std::get_if<Code>(&fact)) {
    code_files_[++code_count_] = AbsoluteSourcePath(code->file, process_.directory);
    if (code_count_ > 2 * kRemembered) code_files_.erase(code_count_ - kRemembered);
  } else if (const auto* source = std::get_if<SourceLine>(&fact)) {
    Remember(*source);
  } else if (const auto* cell = std::get_if<Cell>(&fact)) {
    storing_lines_.AddCell(*cell);
  } else if (const auto* frame = std::get_if<Frame>(&fact); frame != nullptr && annotating_) {
    Annotate(*frame);
  }
  next_.OnFact(fact);

  const auto* step = std::get_if<KeeperStep>(&fact);
  if (const auto store =
          step != nullptr ? storing_lines_.Add(*step, process_, annotating_) : std::nullopt) {
    AddSourceLine(store->file, store->line, INT64_MAX);
    next_.OnFact(*store);
  }
}

void Annotator::Annotate(const Frame& frame) {
  const bool python = frame.kind == FrameKind::kPython;
  if (python ? !code_files_.contains(frame.owner) : frame.owner - 1 >= modules_.size()) return;
  if (positions_done_.size() >= kRemembered) positions_done_.clear();
  if (!positions_done_.emplace(python, frame.owner, frame.position).second) return;
  if (python)
    return AddSourceLine(code_files_[frame.owner], static_cast<uint32_t>(frame.position),
                         INT64_MAX);

  AddressLookup found =
      symbolizer_.LookUp(modules_[frame.owner - 1], frame.position, process_.loaded_unix_us);
  for (const Symbol& symbol : found.symbols)
    AddSourceLine(symbol.file, symbol.line, found.built_us);
  if (!found.symbols.empty() || found.missing != Missing::kNothing) {
    next_.OnFact(
        AddressSymbols{frame.owner, frame.position, std::move(found.symbols), found.missing});
  }
}

// The file is checked again for each code object that runs the line, since the program may have
// reloaded it after an edit. If it has changed, the text that was given earlier is withdrawn.
void Annotator::AddSourceLine(const std::string& file, uint32_t line, int64_t built_us) {
  if (line == 0) return;
  std::optional<SourceLine> source = sources_.Find(file, line, process_.loaded_unix_us, built_us);
  if (const auto given = lines_given_.find({file, line}); given != lines_given_.end()) {
    if (!source) source = {file, line, "", Missing::kChanged};
    if (given->second != Missing::kNothing || source->missing == Missing::kNothing) return;
  }
  if (!source) return;
  Remember(*source);
  next_.OnFact(*source);
}

void Annotator::Remember(const SourceLine& source) {
  if (lines_given_.size() >= kRemembered) lines_given_.clear();
  lines_given_[{source.file, source.line}] = source.missing;
}

}  // namespace vramtrace
