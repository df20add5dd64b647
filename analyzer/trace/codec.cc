#include "trace/codec.h"

#include <absl/strings/str_join.h>

#include <utility>

#include "trace/fields.h"

namespace vramtrace {
namespace {

constexpr uint64_t kColumnsTag = 0;
constexpr uint64_t kEventTag = 1;
constexpr uint64_t kFirstFactTag = 2;

template <size_t kIndex = 0>
bool DecodeFact(uint64_t tag, Parser& parser, RecordSink& sink) {
  if constexpr (kIndex == std::variant_size_v<Fact>) {
    std::string_view unknown;
    return parser.GetSized(unknown);
  } else {
    if (tag != kFirstFactTag + kIndex) return DecodeFact<kIndex + 1>(tag, parser, sink);
    Fact fact(std::in_place_index<kIndex>);
    if (!parser.Get(std::get<kIndex>(fact))) return false;
    sink.OnFact(fact);
    return true;
  }
}

// Formats 1 and 2 have a record for each event.
bool DecodeEvent(Parser& parser, Event& previous, RecordSink& sink) {
  Event event;
  if (!parser.Get(event)) return false;
  event.address = previous.address + UnZigZag(event.address);
  event.time_us = previous.time_us + UnZigZag(event.time_us);
  sink.OnEvent(previous = event);
  return true;
}

}  // namespace

void ChunkEncoder::Add(const Fact& fact) {
  PutVarint(runs_, std::exchange(run_, 0));
  Put(facts_, kFirstFactTag + fact.index());
  std::visit([this](const auto& record) { Put(facts_, record); }, fact);
}

std::vector<std::string> ChunkEncoder::TakeParts() {
  std::vector<std::string> parts;
  if (events_.size() > 0) {
    for (const std::string& column : events_.Take()) PutSized(parts.emplace_back(), column);
    PutSized(parts.back(), runs_);
    size_t size = 0;
    for (const std::string& part : parts) size += part.size();
    std::string head;
    PutVarint(head, kColumnsTag);
    PutVarint(head, size);
    parts.front().insert(0, head);
  } else {
    parts.emplace_back();
  }
  parts.back() += std::exchange(facts_, {});
  runs_.clear();
  run_ = 0;
  return parts;
}

std::string ChunkEncoder::Take() { return absl::StrJoin(TakeParts(), ""); }

bool ChunkDecoder::Decode(std::string_view bytes, RecordSink& sink) {
  Parser parser(bytes);
  std::array<std::string_view, kColumnCount> columns;
  std::string_view run_lengths;
  if (bytes.starts_with(char{kColumnsTag})) {
    parser = Parser(bytes.substr(1));
    std::string_view body;
    if (!parser.GetSized(body)) return false;
    Parser fields(body);
    for (std::string_view& column : columns) {
      if (!fields.GetSized(column)) return false;
    }
    if (!fields.GetSized(run_lengths)) return false;
  }
  if (!events_.Begin(columns)) return false;

  Event previous;
  for (Parser runs(run_lengths); !parser.empty();) {
    uint64_t run = 0;
    if (!runs.empty() && !(runs.Get(run) && events_.Deliver(run, sink))) return false;
    uint64_t tag = 0;
    if (!parser.Get(tag) || tag == kColumnsTag) return false;
    if (!(tag == kEventTag ? DecodeEvent(parser, previous, sink) : DecodeFact(tag, parser, sink))) {
      return false;
    }
  }
  return events_.Deliver(events_.left(), sink);
}

}  // namespace vramtrace
