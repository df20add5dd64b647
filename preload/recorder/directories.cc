#include "recorder/directories.h"

#include <atomic>

#include "base/system.h"
#include "recorder/os.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

using protocol::FormatPath;

// The directories so far, each ending in a NUL. A new one is written past `g_noted_bytes`, so
// readers never see half of it.
constinit std::array<char, 16 << 10> g_noted{};
constinit std::atomic<size_t> g_noted_bytes = 0;
constinit std::atomic<bool> g_is_noting = false;

template <typename Visit>
bool AnyText(const char* texts, size_t bytes, Visit visit) {
  for (const char* text = texts; text < texts + bytes; text += std::strlen(text) + 1) {
    if (visit(text)) return true;
  }
  return false;
}

bool IsArgument(const char* name) {
  static std::array<char, 4096> arguments;
  const size_t bytes = os::ReadArguments({arguments.data(), arguments.size() - 1});
  arguments[bytes] = '\0';
  return AnyText(arguments.data(), bytes,
                 [name](const char* word) { return SameText(word, name); });
}

}  // namespace

void NoteDirectory() {
  const SignalHold hold;
  if (g_is_noting.exchange(true)) return;
  const KeepErrno keep_errno;
  const size_t bytes = g_noted_bytes;
  char* here = g_noted.data() + bytes;
  const auto is_here = [here](const char* known) { return SameText(known, here); };
  if (getcwd(here, g_noted.size() - bytes) != nullptr && !AnyText(g_noted.data(), bytes, is_here)) {
    g_noted_bytes = bytes + std::strlen(here) + 1;
  }
  g_is_noting = false;
}

const char* FirstDirectory() { return g_noted_bytes != 0 ? g_noted.data() : ""; }

void LocateSource(const char* name, protocol::PathBuffer& path) {
  static protocol::PathBuffer candidate;
  static protocol::PathBuffer here;
  FormatPath(path, "%s", name);
  struct stat found{};
  const auto has_other_file = [&](const char* directory) {
    struct stat file{};
    if (!FormatPath(candidate, "%s/%s", directory, name) || stat(candidate.data(), &file) != 0) {
      return false;
    }
    if (found.st_ino != 0) return file.st_ino != found.st_ino || file.st_dev != found.st_dev;
    found = file;
    path = candidate;
    return false;
  };
  has_other_file(FirstDirectory());
  const bool is_in_first = found.st_ino != 0;
  const bool is_unclear =
      AnyText(g_noted.data(), g_noted_bytes, has_other_file) ||
      (getcwd(here.data(), here.size()) != nullptr && has_other_file(here.data()));
  // A file that was named on the command line is relative to the first directory.
  if (!is_unclear || (is_in_first && IsArgument(name))) return;
  static constinit Notice notice;
  notice.Give(
      "the program changed directory, and more than one has a %.200s; its lines have no text",
      name);
  FormatPath(path, "?/%s", name);
}

}  // namespace vramtrace::shim
