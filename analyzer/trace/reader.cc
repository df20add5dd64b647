#include "trace/reader.h"

#include <utility>

#include "trace/format.h"

namespace vramtrace {
namespace {

// Enough work to be worth a thread.
constexpr size_t kSupplyBytes = 1 << 20;

}  // namespace

bool TraceReader::ReadChunk(RecordSink& sink) {
  if (damaged_ || ending_) return false;
  if (supply_.empty()) Resupply();
  if (supply_.empty()) {
    damaged_ = chunks_.damaged();
    return false;
  }
  const Chunk chunk = std::move(supply_.front());
  supply_.pop_front();
  sink_ = &sink;
  damaged_ = !decoder_.Decode(chunk.content, *this);
  if (!damaged_) offset_ = chunk.end;
  return !damaged_;
}

void TraceReader::ReadAll(RecordSink& sink) {
  while (ReadChunk(sink)) {
  }
}

void TraceReader::Resupply() {
  Supply supply;
  if (next_supply_.valid()) supply = next_supply_.get();
  if (supply.chunks.empty()) supply = ReadSupply();
  supply_ = std::move(supply.chunks);
  if (offset_ == 0 && chunks_.has_header()) offset_ = format::kHeaderBytes;
  // Where no thread can be had, this policy does the work in get().
  if (supply.has_more) next_supply_ = std::async(&TraceReader::ReadSupply, this);
}

TraceReader::Supply TraceReader::ReadSupply() {
  Supply supply;
  try {
    size_t bytes = 0;
    for (Chunk chunk; !supply.has_more && chunks_.Read(chunk); chunk = {}) {
      bytes += sizeof(chunk) + chunk.content.size();
      supply.chunks.push_back(std::move(chunk));
      if (!reads_ahead_) break;
      supply.has_more = bytes >= kSupplyBytes;
    }
  } catch (const Error&) {
    if (supply.chunks.empty()) throw;  // Or else it comes again, after those.
  }
  return supply;
}

void TraceReader::OnFact(const Fact& fact) {
  if (std::holds_alternative<ProcessInfo>(fact)) has_process_ = true;
  if (const auto* progress = std::get_if<Progress>(&fact)) progress_ = *progress;
  if (const auto* end = std::get_if<End>(&fact)) ending_ = end->ending;
  sink_->OnFact(fact);
}

}  // namespace vramtrace
