// Where a view's output goes.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "base/file.h"
#include "cli/output_kinds.h"

namespace vramtrace {

// A file is created at the first write, so a view that fails before that leaves an old one whole.
class Output {
 public:
  // "-" is standard output. Throws if the file's folder is not there, or if it holds anything but
  // an earlier output of this kind.
  Output(Path path, const OutputKind* kind);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  void Write(std::string_view bytes);
  void Flush();
  void Close();

  bool is_file() const { return path_ != "-"; }
  const Path& path() const { return path_; }

 private:
  [[noreturn]] void Fail(std::string_view verb) const;

  Path path_;
  std::FILE* stream_ = nullptr;
};

}  // namespace vramtrace
