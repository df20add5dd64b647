#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "trace/format.h"

namespace vramtrace {

// The end of the earlier chunks' content, which a chunk's frame may copy from.
class History {
 public:
  void Append(std::string_view content) {
    content = Tail(content);
    if (bytes_.size() + content.size() > 2 * format::kHistoryBytes) {
      bytes_.erase(0, bytes_.size() + content.size() - format::kHistoryBytes);
    }
    bytes_ += content;
  }

  std::string_view bytes() const { return Tail(bytes_); }

 private:
  static std::string_view Tail(std::string_view bytes) {
    return bytes.substr(bytes.size() - std::min(bytes.size(), format::kHistoryBytes));
  }

  std::string bytes_;
};

}  // namespace vramtrace
