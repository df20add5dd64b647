// Passes on one process's records, and puts each new frame's symbols and source text in front of
// it. So a trace opens on a machine that has neither the binaries nor the sources.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "symbols/source_text.h"
#include "symbols/storing_lines.h"
#include "symbols/symbolizer.h"
#include "trace/records.h"

namespace vramtrace {

class Annotator : public RecordSink {
 public:
  Annotator(Symbolizer& symbolizer, RecordSink& next) : symbolizer_(symbolizer), next_(next) {}

  // Annotating starts off. It is turned on for records from rings; those from a trace have their
  // annotations already.
  void BeginAnnotating() { annotating_ = true; }
  void StopAnnotating() { annotating_ = false; }

  void OnEvent(const Event& event) override { next_.OnEvent(event); }
  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override {
    next_.OnEvents(events, calls);
  }
  void OnFact(const Fact& fact) override;

  void Serialize(auto& archive) {
    archive(process_, modules_, code_count_, code_files_, lines_given_, storing_lines_);
  }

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
  // The frames that have been annotated, as (is Python, owner, position).
  absl::flat_hash_set<std::tuple<bool, uint64_t, uint64_t>> positions_done_;
  // The source lines that have been passed on, by file and line.
  absl::flat_hash_map<std::pair<std::string, uint32_t>, Missing> lines_given_;
  SourceText sources_;
  StoringLines storing_lines_{sources_};
};

}  // namespace vramtrace
