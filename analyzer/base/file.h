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
  // Adds O_CLOEXEC and O_NONBLOCK to `flags`.
  File(const Path& path, int flags);

  // Takes ownership of an open descriptor. `path` need only name it in errors.
  File(Path path, int descriptor, std::nullptr_t /*adopt*/)
      : path_(std::move(path)), descriptor_(descriptor) {}

  // Empty if the file does not exist. Other failures throw.
  static std::optional<File> OpenIfThere(const Path& path, int flags);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  const Path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  uint64_t Size() const;

  // The result is shorter than `size` only at the end of the file.
  std::string ReadAt(uint64_t offset, size_t size) const;
  void Write(std::string_view bytes) const;
  size_t WriteSome(std::string_view bytes) const;  // Returns how many bytes one write took.
  void Truncate(uint64_t size) const;
  void Sync() const;  // Returns once what was written is on the disk.
  void RenameTo(const Path& path);

  Mapping MapShared(size_t bytes, bool writable) const;

  // Takes a flock, LOCK_SH or LOCK_EX, without waiting. Returns false if another lock prevents it.
  bool TryLock(int kind) const;

 private:
  Path path_;
  int descriptor_ = -1;
};

// Whether `path` still leads to the file that the descriptor is open on.
bool IsFileAt(int descriptor, const Path& path);

}  // namespace vramtrace
