// The last 256 KiB of a trace's uncompressed content. The writer and the reader both give it to
// zstd as the prefix of the next chunk, so that a small chunk can copy from those before it.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "trace/format.h"

namespace vramtrace {

class CompressionWindow {
 public:
  void Append(std::string_view content) {
    content = Tail(content);
    if (bytes_.size() + content.size() > 2 * format::kWindowBytes) {
      bytes_.erase(0, bytes_.size() + content.size() - format::kWindowBytes);
    }
    bytes_ += content;
  }

  std::string_view bytes() const { return Tail(bytes_); }

  void Serialize(auto& archive) {
    bytes_.erase(0, bytes_.size() - bytes().size());
    archive(bytes_);
  }

 private:
  static std::string_view Tail(std::string_view bytes) {
    return bytes.substr(bytes.size() - std::min(bytes.size(), format::kWindowBytes));
  }

  std::string bytes_;
};

}  // namespace vramtrace
