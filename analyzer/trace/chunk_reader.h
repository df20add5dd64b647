#pragma once

#include <zstd.h>

#include <memory>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "trace/codec.h"
#include "trace/history.h"

namespace vramtrace {

class NewerFormat : public Error {
 public:
  using Error::Error;
};

// Decodes the chunks of a trace, which may still be growing, cut short or damaged.
class ChunkReader {
 public:
  explicit ChunkReader(const Path& path);

  // Delivers the next one. Returns false if no whole one is there, for now or for good. Throws if
  // the file is not a trace, or is of a newer format.
  bool Read(RecordSink& sink);

  uint64_t valid_bytes() const { return offset_; }
  uint64_t BytesLeft() const;
  bool damaged() const { return damaged_; }

 private:
  bool ReadHeader();
  bool Decompress(const std::string& frame, std::string& content);

  File file_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  History history_;
  ChunkDecoder decoder_;
  uint64_t offset_ = 0;
  bool damaged_ = false;
};

}  // namespace vramtrace
