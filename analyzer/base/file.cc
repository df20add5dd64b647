#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "base/retry.h"

namespace vramtrace {
namespace {

// O_NONBLOCK keeps a named pipe from hanging the open.
int Open(const Path& path, int flags) {
  return open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666);
}

}  // namespace

void Unmap::operator()(void* address) const { munmap(address, bytes); }

File::File(const Path& path, int flags) : path_(path), descriptor_(Open(path, flags)) {
  if (descriptor_ < 0) throw SystemError("open", path_.native());
}

std::optional<File> File::OpenIfThere(const Path& path, int flags) {
  const int descriptor = Open(path, flags);
  if (descriptor >= 0) return File(path, descriptor, nullptr);
  if (errno == ENOENT) return std::nullopt;
  throw SystemError("open", path.native());
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  path_.swap(other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

uint64_t File::Size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw SystemError("examine", path_.native());
  return static_cast<uint64_t>(status.st_size);
}

std::string File::ReadAt(uint64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  size_t done = 0;
  while (done < size) {
    const ssize_t count = Uninterrupted([&] {
      return pread(descriptor_, &bytes[done], size - done, static_cast<off_t>(offset + done));
    });
    if (count < 0) throw SystemError("read", path_.native());
    if (count == 0) break;
    done += static_cast<size_t>(count);
  }
  bytes.resize(done);
  return bytes;
}

void File::Write(std::string_view bytes) const {
  while (!bytes.empty()) bytes.remove_prefix(WriteSome(bytes));
}

size_t File::WriteSome(std::string_view bytes) const {
  const ssize_t count =
      Uninterrupted([&] { return write(descriptor_, bytes.data(), bytes.size()); });
  if (count < 0) throw SystemError("write", path_.native());
  return static_cast<size_t>(count);
}

void File::Truncate(uint64_t size) const {
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) {
    throw SystemError("truncate", path_.native());
  }
}

void File::Sync() const {
  if (fsync(descriptor_) != 0) throw SystemError("write", path_.native());
}

void File::RenameTo(const Path& path) {
  if (rename(path_.c_str(), path.c_str()) != 0) throw SystemError("replace", path.native());
  path_ = path;
}

Mapping File::MapShared(size_t bytes, bool writable) const {
  void* address = mmap(nullptr, bytes, writable ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED,
                       descriptor_, 0);
  if (address == MAP_FAILED) throw SystemError("map", path_.native());
  return {address, Unmap{bytes}};
}

bool File::TryLock(int kind) const {
  if (flock(descriptor_, kind | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  throw SystemError("lock", path_.native());
}

bool IsFileAt(int descriptor, const Path& path) {
  struct stat held{};
  struct stat named{};
  return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace vramtrace
