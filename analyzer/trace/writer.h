#pragma once

#include <zstd.h>

#include <memory>

#include "base/file.h"
#include "trace/codec.h"

namespace vramtrace {

// Gathers records, and appends them to a trace one chunk at a time.
class TraceWriter : public RecordSink {
 public:
  // Keeps the file's first `valid_bytes`, and goes on from there.
  TraceWriter(const Path& path, uint64_t valid_bytes);

  void OnEvent(const Event& event) override { chunk_.Add(event); }
  void OnFact(const Fact& fact) override { chunk_.Add(fact); }

  size_t pending_bytes() const { return chunk_.size(); }

  // Once this returns, the records outlive this process.
  void Flush();

 private:
  File file_;
  ChunkEncoder chunk_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

}  // namespace vramtrace
