#include <absl/strings/str_split.h>

#include "checks.h"
#include "targets.h"
#include "trace/codec.h"
#include "trace/framing.h"

namespace vramtrace::fuzz {
namespace {

// Events refer to what earlier chunks have defined, so an input may hold several.
constexpr const char* kChunkBreak = "<chunk>";

// The writer takes only records that are well formed.
std::string Chunk(std::string_view body) {
  const std::string frame = format::Compress(body);
  return format::StoreNumber(frame.size()) + frame;
}

std::string Trace(std::string_view bodies) {
  const std::vector<std::string> split = absl::StrSplit(std::string(bodies), kChunkBreak);
  std::string trace = format::Header();
  for (const std::string& body : split) trace += Chunk(body);
  return trace;
}

}  // namespace

void RunFile(std::string_view input) {
  const Scratch run;
  run.Put("pid7.vrt", input);
  CheckViews(run.path(), input.size());
}

void RunRecords(std::string_view input) {
  const Scratch run;
  run.Put("pid7.vrt", Trace(input));
  // Beside another rank, the summary compares them.
  if (input.size() / 4 % 4 == 0) {
    const Event event{.bytes = 1, .device_index = 0, .device_kind = DeviceKind::kCuda};
    run.Put("pid8.vrt", FileInput({ProcessInfo{8, 0, 0, "", "", ""}, event}));
  }
  Require(CheckViews(run.path(), input.size()).has_value(), "a trace with a whole header opens");
}

std::string RecordsInput(const std::vector<Record>& records) {
  ChunkEncoder encoder;
  std::string bodies;
  for (size_t i = 0; i < records.size(); ++i) {
    if (i == records.size() * 3 / 4) bodies = encoder.Take() + kChunkBreak;
    std::visit([&encoder](const auto& either) { encoder.Add(either); }, records[i]);
  }
  return bodies + encoder.Take();
}

std::string FileInput(const std::vector<Record>& records) { return Trace(RecordsInput(records)); }

}  // namespace vramtrace::fuzz
