#include "trace/reader.h"

#include <system_error>

namespace vramtrace {
namespace {

// Some tens of thousands of events, which are worth a thread.
constexpr uint64_t kLongRestBytes = 32 << 10;

}  // namespace

bool TraceReader::ReadChunk(RecordSink& sink) {
  if (end_) return false;
  sink_ = &sink;
  if (ahead_) {
    if (const std::optional<uint64_t> end = ahead_->Deliver(*this)) {
      valid_bytes_ = *end;
      return true;
    }
    ahead_.reset();
  }
  const bool has_read = chunks_.Read(*this);
  valid_bytes_ = chunks_.valid_bytes();
  damaged_ = chunks_.damaged();
  if (has_read && may_read_ahead_ && chunks_.BytesLeft() >= kLongRestBytes) {
    try {
      ahead_.emplace(chunks_);
    } catch (const std::system_error&) {
      may_read_ahead_ = false;
    }
  }
  return has_read;
}

void TraceReader::ReadAll(RecordSink& sink) {
  while (ReadChunk(sink)) {
  }
}

void TraceReader::OnFact(const Fact& fact) {
  if (std::holds_alternative<ProcessInfo>(fact)) has_process_ = true;
  if (const auto* progress = std::get_if<Progress>(&fact)) progress_ = *progress;
  if (const auto* end = std::get_if<End>(&fact)) end_ = *end;
  sink_->OnFact(fact);
}

}  // namespace vramtrace
