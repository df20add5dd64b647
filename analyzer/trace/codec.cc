#include "trace/codec.h"

#include <absl/strings/str_join.h>

#include <utility>

#include "trace/fields.h"

namespace vramtrace {
namespace {

constexpr uint64_t kColumnsTag = 0;
constexpr uint64_t kFirstFactTag = 2;  // Tag 1 is not used, and counts as damage.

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

}  // namespace

void ChunkEncoder::Add(const Fact& fact) {
  PutVarint(event_counts_, std::exchange(events_since_fact_, 0));
  Put(facts_, kFirstFactTag + fact.index());
  std::visit([this](const auto& record) { Put(facts_, record); }, fact);
}

std::vector<std::string> ChunkEncoder::TakeParts() {
  std::vector<std::string> parts;
  if (events_.size() > 0) {
    for (const std::string& column : events_.Take()) PutSized(parts.emplace_back(), column);
    PutSized(parts.back(), event_counts_);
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
  event_counts_.clear();
  events_since_fact_ = 0;
  return parts;
}

std::string ChunkEncoder::Take() { return absl::StrJoin(TakeParts(), ""); }

bool ChunkDecoder::Decode(std::string_view bytes, RecordSink& sink) {
  Parser parser(bytes);
  std::array<std::string_view, kColumnCount> columns;
  std::string_view event_counts;
  if (bytes.starts_with(char{kColumnsTag})) {
    parser = Parser(bytes.substr(1));
    std::string_view body;
    if (!parser.GetSized(body)) return false;
    Parser fields(body);
    for (std::string_view& column : columns) {
      if (!fields.GetSized(column)) return false;
    }
    if (!fields.GetSized(event_counts)) return false;
  }
  if (!events_.Begin(columns)) return false;

  for (Parser counts(event_counts); !parser.empty();) {
    uint64_t count = 0;
    if (!counts.empty() && !(counts.Get(count) && events_.Deliver(count, sink))) return false;
    uint64_t tag = 0;
    if (!parser.Get(tag) || tag < kFirstFactTag || !DecodeFact(tag, parser, sink)) return false;
  }
  return events_.Deliver(events_.left(), sink);
}

}  // namespace vramtrace
