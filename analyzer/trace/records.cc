#include "trace/records.h"

#include <filesystem>

namespace vramtrace {

std::string AbsoluteSourcePath(const std::string& file, const std::string& directory) {
  if (file.empty() || file.front() == '<') return file;
  return (std::filesystem::path(directory) / file).lexically_normal();
}

}  // namespace vramtrace
