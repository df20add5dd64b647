#pragma once

#include <zstd.h>

#include <memory>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "trace/history.h"

namespace vramtrace {

class NewerFormat : public Error {
 public:
  using Error::Error;
};

struct Chunk {
  std::string content;
  uint64_t end = 0;  // In the file.
};

// Decompresses the chunks of a trace, which may still be growing, cut short or damaged.
class ChunkReader {
 public:
  explicit ChunkReader(const Path& path);

  // Returns false if no whole one is there, for now or for good. Throws if the file is not a trace,
  // or is of a newer format.
  bool Read(Chunk& chunk);

  bool has_header() const { return offset_ != 0; }
  bool damaged() const { return damaged_; }

 private:
  bool ReadHeader();
  bool Decompress(const std::string& frame, std::string& content);

  File file_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  History history_;
  uint64_t offset_ = 0;
  bool damaged_ = false;
};

}  // namespace vramtrace
