// Descriptors and mappings that close themselves. Failures throw an Error that names the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace vramtrace {

using Path = std::filesystem::path;

struct Unmap {
  void operator()(void* address) const;
  size_t bytes = 0;
};
using Mapping = std::unique_ptr<void, Unmap>;

class File {
 public:
  File(const Path& path, int flags);
  File(Path path, int descriptor, std::nullptr_t /*adopt*/)
      : path_(std::move(path)), descriptor_(descriptor) {}
  static std::optional<File> OpenIfThere(const Path& path, int flags);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  const Path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  uint64_t Size() const;

  // Shorter than `size` only at the end of the file.
  std::string ReadAt(uint64_t offset, size_t size) const;
  void Write(std::string_view bytes) const;
  size_t WriteSome(std::string_view bytes) const;
  void Truncate(uint64_t size) const;

  Mapping MapShared(size_t bytes, bool writable) const;

  // Takes a flock without waiting. False if someone else holds it.
  bool TryLock(int kind) const;

 private:
  Path path_;
  int descriptor_ = -1;
};

// Whether the descriptor is open on what that path leads to now.
bool IsFileAt(int descriptor, const Path& path);

}  // namespace vramtrace
