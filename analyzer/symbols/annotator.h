#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "symbols/source_text.h"
#include "symbols/symbolizer.h"
#include "trace/records.h"

namespace vramtrace {

// Passes on one process's records, and puts before each new frame its symbols and its source text,
// so that the trace opens on a machine that has neither the binaries nor the sources.
class Annotator : public RecordSink {
 public:
  Annotator(Symbolizer& symbolizer, RecordSink& next) : symbolizer_(symbolizer), next_(next) {}

  // Until this is called, records come from a trace and have their annotations already.
  void BeginAnnotating() { annotating_ = true; }
  void StopAnnotating() { annotating_ = false; }

  void OnEvent(const Event& event) override { next_.OnEvent(event); }
  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override {
    next_.OnEvents(events, calls);
  }
  void OnFact(const Fact& fact) override;

 private:
  void Annotate(const Frame& frame);
  void AddSourceLine(const std::string& file, uint32_t line, int64_t built_us);
  void Remember(const SourceLine& source);

  Symbolizer& symbolizer_;
  RecordSink& next_;
  bool annotating_ = false;
  ProcessInfo process_;
  std::vector<Module> modules_;
  uint64_t code_count_ = 0;
  absl::flat_hash_map<uint64_t, std::string> code_files_;
  absl::flat_hash_set<std::tuple<bool, uint64_t, uint64_t>> positions_done_;
  absl::flat_hash_map<std::pair<std::string, uint32_t>, Missing> lines_given_;
  SourceText sources_;
};

}  // namespace vramtrace
