// The hooks of system and popen. These give their shell the process's own environment, which cannot
// be edited, as other threads may be reading it. So if the shim is missing from it, the command is
// rewritten to export our variables and then exec a second shell.
#include <paths.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "base/system.h"
#include "loader/real_function.h"
#include "recorder/child_environment.h"

namespace vramtrace::shim {
namespace {

constinit LibcFunction<int(const char*)> g_system("system");
constinit LibcFunction<FILE*(const char*, const char*)> g_popen("popen");

using Buffer = std::unique_ptr<char, decltype([](char* text) { std::free(text); })>;

char* AppendQuoted(char* end, const char* word) {
  end = stpcpy(end, " '");
  for (; *word != '\0'; ++word) {
    if (*word == '\'') end = stpcpy(end, "'\\'");
    *end++ = *word;
  }
  return stpcpy(end, "'");
}

// The rewritten command, or null if the original is to be run.
Buffer WithShim(const char* command) {
  const KeepErrno keep_errno;
  const ChildEnvironment environment({_PATH_BSHELL}, environ);
  if (command == nullptr || !environment.adds_shim()) return nullptr;
  const size_t bytes = environment.bytes_of_changes();
  constexpr size_t kMostForEachByte = 4;
  constexpr size_t kRoomForFixedWords = 64;
  const Buffer changes(static_cast<char*>(std::malloc(bytes)));
  Buffer text(static_cast<char*>(
      std::malloc(kMostForEachByte * (bytes + std::strlen(command)) + kRoomForFixedWords)));
  if (changes == nullptr || text == nullptr) return nullptr;
  if (environment.WriteChanges({changes.get(), bytes}) != bytes) return nullptr;

  char* end = stpcpy(text.get(), "export");
  for (size_t at = 0; at < bytes; at += std::strlen(changes.get() + at) + 1) {
    end = AppendQuoted(end, changes.get() + at);
  }
  end = stpcpy(AppendQuoted(stpcpy(end, "; exec " _PATH_BSHELL " -c --"), command), " sh");
  constexpr ptrdiff_t kLongestArgument = 128 << 10;
  return end - text.get() < kLongestArgument ? std::move(text) : nullptr;
}

}  // namespace

VRAMTRACE_EXPORT int system(const char* command) {
  const Buffer changed = WithShim(command);
  return g_system.get()(changed != nullptr ? changed.get() : command);
}

VRAMTRACE_EXPORT FILE* popen(const char* command, const char* modes) {
  const Buffer changed = WithShim(command);
  return g_popen.get()(changed != nullptr ? changed.get() : command, modes);
}

}  // namespace vramtrace::shim
