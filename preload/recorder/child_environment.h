// Keeps a child traced, and in the same run, whatever environment it is given.
//
// The parent sets each variable that is missing or wrong. Beside each it adds VRAMTRACE_UNDO_NAME,
// whose value is the entry that was replaced, if any. The child's shim undoes all that before main,
// so the program sees the environment that it was given.
#pragma once

#include <alloca.h>

#include <cstddef>
#include <span>

namespace vramtrace::shim {

using Strings = char* const*;

// Makes a late shim pass itself on, as a preloaded one does. Call it before its hooks are in.
void TraceChildren();

// A program that is about to be started.
struct Program {
  const char* name;
  bool on_path = false;  // A name without a slash is looked up, as by execvp.
  // If set, `name` is relative to this descriptor; an empty name means the descriptor itself.
  int folder = -1;
  bool by_exec = false;
};

// The environment for one child. It is async-signal-safe, and changes nothing that a child of vfork
// shares with its parent.
class ChildEnvironment {
 public:
  // Warns if the program cannot be traced and seems to use a GPU.
  ChildEnvironment(const Program& program, Strings given);

  bool adds_shim() const { return change_ == Change::kAddShim && bytes_ != 0; }

  // The changes are NAME=VALUE entries, each ending in a NUL. A name alone means that the variable
  // is removed.
  size_t bytes_of_changes() const { return bytes_; }
  size_t WriteChanges(std::span<char> room) const;

  // Calls `start` with the environment that the child should have.
  template <typename Start>
  int With(Start start) const {
    if (bytes_ == 0) return start(given_);
    const std::span changes(static_cast<char*>(alloca(bytes_)), bytes_);
    WriteChanges(changes);
    auto** entries = static_cast<char**>(alloca((CountEntries(changes) + 1) * sizeof(char*)));
    Apply(changes, entries);
    return start(entries);
  }

 private:
  enum class Change { kNone, kAddShim, kRemoveShim };

  Change Choose(const Program& program) const;
  size_t CountEntries(std::span<char> changes) const;
  void Apply(std::span<char> changes, char** entries) const;

  Strings given_;
  Change change_ = Change::kNone;
  size_t bytes_ = 0;
};

}  // namespace vramtrace::shim
