// Writes a trace file: gathers records, and appends them as one compressed chunk at each flush.
#pragma once

#include <zstd.h>

#include <memory>

#include "base/file.h"
#include "trace/codec.h"
#include "trace/compression_window.h"

namespace vramtrace {

class TraceWriter : public RecordSink {
 public:
  // Keeps the file's first `valid_bytes`, as a TraceReader has counted them, and appends from
  // there.
  TraceWriter(const Path& path, uint64_t valid_bytes);

  void OnEvent(const Event& event) override { chunk_.Add(event); }
  void OnFact(const Fact& fact) override { chunk_.Add(fact); }

  size_t pending_bytes() const { return chunk_.size(); }

  // Once this returns, the records outlive this process. If it throws, as on a full disk, the file
  // ends in part of a chunk, and the next call writes the rest of that chunk first.
  void Flush();

  // Whether some bytes of the header, or of a flushed chunk, are not in the file yet.
  bool has_unwritten_bytes() const { return !unwritten_.empty(); }

  // Writes those bytes, and starts no new chunk.
  void WriteRest();

 private:
  std::string Compress(const std::vector<std::string>& parts);

  File file_;
  ChunkEncoder chunk_;
  CompressionWindow window_;
  std::string unwritten_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

}  // namespace vramtrace
