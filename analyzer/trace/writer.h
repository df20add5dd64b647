#pragma once

#include <zstd.h>

#include <memory>

#include "base/file.h"
#include "trace/codec.h"
#include "trace/history.h"

namespace vramtrace {

// Gathers records, and appends them to a trace one chunk at a time.
class TraceWriter : public RecordSink {
 public:
  // Keeps the file's first `valid_bytes`, and goes on from there.
  TraceWriter(const Path& path, uint64_t valid_bytes);

  void OnEvent(const Event& event) override { chunk_.Add(event); }
  void OnFact(const Fact& fact) override { chunk_.Add(fact); }

  size_t pending_bytes() const { return chunk_.size(); }

  // Once this returns, the records outlive this process. If it throws, as on a full disk, the trace
  // is cut for now, and the next call goes on where this one stopped.
  void Flush();
  bool is_stuck() const { return !unwritten_.empty(); }

  // Does only that: it begins no chunk.
  void WriteRest();

 private:
  std::string Compress(const std::vector<std::string>& parts);

  File file_;
  ChunkEncoder chunk_;
  History history_;
  std::string unwritten_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

}  // namespace vramtrace
