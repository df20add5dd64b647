// Writes a trace file: gathers records, and appends them as one compressed chunk at each flush.
#pragma once

#include <zstd.h>

#include <memory>

#include "base/file.h"
#include "trace/checkpoints.h"
#include "trace/codec.h"
#include "trace/compression_window.h"

namespace vramtrace {

class TraceWriter : public RecordSink {
 public:
  // Keeps the file's first `valid_bytes`, as a TraceReader has counted them, and appends from
  // there. `index` is that reader's too.
  TraceWriter(const Path& path, uint64_t valid_bytes, CheckpointIndex index = {});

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

  // Appends a checkpoint, and fills in its offset. It fails as Flush does.
  void Add(Checkpoint checkpoint, std::string_view state);

  // Goes on in a thinned copy of the file, which lacks so many bytes of the trace.
  void ContinueIn(File copy, uint64_t dropped_bytes);

  // How long the trace would be if it had never been thinned.
  uint64_t offset() const { return offset_; }

 private:
  std::string Compress(const std::vector<std::string>& parts);

  void Append(std::string_view bytes);

  File file_;
  CheckpointIndex index_;
  uint64_t offset_;
  ChunkEncoder chunk_;
  CompressionWindow window_;
  std::string unwritten_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

}  // namespace vramtrace
