#include "recorder/child_environment.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <utility>

#include "base/side_stack.h"
#include "base/system.h"
#include "host/elf_executable.h"
#include "host/path_search.h"
#include "host/settings.h"
#include "host/text.h"
#include "loader/elf_module.h"
#include "recorder/config.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

using protocol::BaseName;
using protocol::FormatPath;
using protocol::kLibraryPathVariable;
using protocol::kPreloadVariable;
using protocol::Obstacle;
using protocol::PathBuffer;
using protocol::Slice;
using protocol::StartsWith;
using protocol::Text;

constexpr Text kOwnPrefix = protocol::kVariablePrefix;
constexpr Text kUndoPrefix = "VRAMTRACE_UNDO_";
constexpr Text kSkipVariable = "VRAMTRACE_SKIP";

// What this process passes on to its children. It is set before any hook can read it.
struct ForChildren {
  PathBuffer shim;  // The shim's absolute path. Empty if children are not to get it.
  Text file_name;

  // What goes into LD_PRELOAD and LD_LIBRARY_PATH. LD_PRELOAD is split at spaces, so a shim whose
  // path has one is given by its file name, with its folder on the library path.
  Text preload;
  Text library_folder;

  Text settings;  // Our variables as NAME=VALUE entries, each ending in a NUL.
};

constinit ForChildren g_for_children{};

Text NameOf(Text entry) { return Slice(entry, 0, entry.find('=')); }

template <typename Visit>
void ForEachWord(Text list, Text separators, Visit visit) {
  while (!list.empty()) {
    const Text word = Slice(list, 0, list.find_first_of(separators));
    if (!word.empty()) visit(word);
    list.remove_prefix(std::min(word.size() + 1, list.size()));
  }
}

constexpr Text kNull("\0", 1);
constexpr Text kPreloadSeparators = ": ";

// The last entry of that name, which is the one that the loader obeys, or null.
const char* FindEntry(Strings environment, Text name) {
  const char* found = nullptr;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (NameOf(*environment) == name) found = *environment;
  }
  return found;
}

Text ValueOf(Strings environment, Text name) {
  const char* entry = FindEntry(environment, name);
  return entry != nullptr && entry[name.size()] == '=' ? entry + name.size() + 1 : "";
}

bool HasWord(Text list, Text separators, Text wanted) {
  bool found = false;
  ForEachWord(list, separators, [&](Text word) { found = found || word == wanted; });
  return found;
}

// The entry of LD_PRELOAD that names a copy of the shim, or empty if none does.
Text ShimIn(Strings environment) {
  Text shim;
  ForEachWord(ValueOf(environment, kPreloadVariable), kPreloadSeparators, [&shim](Text word) {
    if (BaseName(word) == g_for_children.file_name) shim = word;
  });
  return shim;
}

void RememberShim(bool is_for_children) {
  const char* name = "";
  VisitModuleAt(&g_for_children, [&name](const ElfModule& module) { name = module.name(); });
  g_for_children.file_name = BaseName(name);
  // A shim that the program has merely opened, or linked, was not meant for its children.
  is_for_children = is_for_children || !ShimIn(environ).empty();
  PathBuffer& shim = g_for_children.shim;
  const bool found = is_for_children && (*name == '/' ? FormatPath(shim, "%s", name)
                                                      : realpath(name, shim.data()) != nullptr);
  if (!found || std::strchr(shim.data(), ':') != nullptr) {
    shim[0] = '\0';
    return;
  }
  const Text path = shim.data();
  g_for_children.preload = path;
  if (path.find(' ') == Text::npos) return;
  g_for_children.preload = BaseName(path);
  g_for_children.library_folder = Slice(path, 0, path.rfind('/'));
}

bool IsLateVariable(Text name) {
  const auto& entries = config().late_variables;
  return std::any_of(entries.begin(), entries.end(), [name](const char* entry) {
    return entry != nullptr && NameOf(entry) == name;
  });
}

// Copies our variables, since a program may overwrite its environment's strings to change its
// title.
void RememberSettings() {
  const auto for_each_setting = [](auto visit) {
    for (const char* entry : config().late_variables) {
      if (entry != nullptr) visit(entry);
    }
    for (Strings entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      if (StartsWith(*entry, kOwnPrefix) && !StartsWith(*entry, kUndoPrefix) &&
          !IsLateVariable(NameOf(*entry)))
        visit(*entry);
    }
  };
  size_t bytes = 0;
  for_each_setting([&bytes](Text entry) { bytes += entry.size() + 1; });
  auto* copy = static_cast<char*>(MapZeroed(bytes));
  if (copy == nullptr) return;
  g_for_children.settings = {copy, bytes};
  for_each_setting([&copy](const char* entry) { copy = stpcpy(copy, entry) + 1; });
}

// Sets a variable in the array of entries: in place if it is there, and otherwise at the end. A
// null `entry` removes it. Returns the array's new end.
char** Assign(char** begin, char** end, Text name, char* entry) {
  const auto has_name = [name](Text other) { return NameOf(other) == name; };
  if (entry == nullptr) return std::remove_if(begin, end, has_name);
  if (std::none_of(begin, end, has_name)) *end++ = entry;
  std::replace_if(begin, end, has_name, entry);
  return end;
}

// Restores the environment that the parent meant to give. It edits the array in place, since main
// gets its own pointer to that array, and bash replaces unsetenv.
void UndoParentsChanges() {
  char** old_end = environ;
  while (*old_end != nullptr) ++old_end;
  const auto is_undo = [](char* entry) {
    return entry != nullptr && StartsWith(entry, kUndoPrefix);
  };
  char** end = old_end;
  for (char** undo = nullptr; (undo = std::find_if(environ, end, is_undo)) != end;) {
    const Text name = NameOf(*undo + kUndoPrefix.size());
    char* original = *undo + std::min(kUndoPrefix.size() + name.size() + 1, std::strlen(*undo));
    end = std::copy(undo + 1, end, undo);
    end = Assign(environ, end, name, *original != '\0' ? original : nullptr);
  }
  std::fill(end, old_end, nullptr);
}

[[gnu::constructor]] void Inherit() {
  Initialize();
  if (environ == nullptr) return;
  const KeepErrno keep_errno;
  RememberShim(false);
  RememberSettings();
  UndoParentsChanges();
}

bool Locate(const Program& program, PathBuffer& path) {
  if (program.on_path) return protocol::FindProgram(program.name, path);
  const bool named = program.folder < 0 || *program.name == '/'
                         ? FormatPath(path, "%s", program.name)
                         : FormatPath(path, "/proc/self/fd/%d%s%s", program.folder,
                                      *program.name == '\0' ? "" : "/", program.name);
  return named && access(path.data(), X_OK) == 0;
}

// Finds what keeps the shim out of the program. Scripts run ldconfig, sudo and the like all the
// time, so it warns only about a program that seems to use a GPU.
Obstacle Examine(const Program& program) {
  PathBuffer path;
  if (program.name == nullptr || !Locate(program, path)) return Obstacle::kNone;
  const protocol::ElfExecutable executable(path);
  const Obstacle obstacle = executable.obstacle();
  if (obstacle != Obstacle::kNone && executable.MayUseGpu()) {
    auto* warn = program.by_exec ? WarnBeforeExec : Warn;
    warn("%s %s, so it is not traced", path.data(), protocol::Describe(obstacle));
  }
  return obstacle;
}

// Writes the changes to a child's environment. Bytes that do not fit are only counted, so a first
// pass with no room gives the size.
class ChangeWriter {
 public:
  ChangeWriter(Strings given, std::span<char> room) : given_(given), room_(room) {}

  size_t bytes() const { return bytes_; }

  void AddShim() {
    const Text preloads = ValueOf(given_, kPreloadVariable);
    if (!HasWord(preloads, kPreloadSeparators, g_for_children.preload)) {
      PrepareUndo(kPreloadVariable);
      SetPreloads(g_for_children.preload);
    }
    const Text folder = g_for_children.library_folder;
    const Text folders = ValueOf(given_, kLibraryPathVariable);
    if (!folder.empty() && !HasWord(folders, ":;", folder)) {
      PrepareUndo(kLibraryPathVariable);
      Append({kLibraryPathVariable, "=", folder, folders.empty() ? "" : ":", folders, kNull});
    }
    if (FindEntry(given_, protocol::kRunVariable) != nullptr) return;
    ForEachWord(g_for_children.settings, kNull, [this](Text entry) {
      const bool is_given = FindEntry(given_, NameOf(entry)) != nullptr;
      // What a late shim has corrected stays so, for the child's own children.
      if (is_given && !IsLateVariable(NameOf(entry))) return;
      if (!is_given) PrepareUndo(NameOf(entry));
      Append({entry, kNull});
    });
  }

  // Writes LD_PRELOAD with `shim` in the place of any copy that it names, or else in front. An
  // empty `shim` takes the shim out.
  void SetPreloads(Text shim) {
    Append({kPreloadVariable});
    Text separator = "=";
    const auto add = [&](Text word) {
      if (!word.empty()) Append({std::exchange(separator, ":"), word});
    };
    if (ShimIn(given_).empty()) add(shim);
    ForEachWord(ValueOf(given_, kPreloadVariable), kPreloadSeparators,
                [&](Text word) { add(BaseName(word) == g_for_children.file_name ? shim : word); });
    Append({kNull});
  }

 private:
  void PrepareUndo(Text name) {
    const char* original = FindEntry(given_, name);
    Append({kUndoPrefix, name, "=", original != nullptr ? original : "", kNull});
  }

  void Append(std::initializer_list<Text> parts) {
    for (const Text part : parts) {
      if (bytes_ + part.size() <= room_.size()) std::copy(part.begin(), part.end(), &room_[bytes_]);
      bytes_ += part.size();
    }
  }

  Strings given_;
  std::span<char> room_;
  size_t bytes_ = 0;
};

}  // namespace

void TraceChildren() {
  RememberShim(true);
  RememberSettings();
}

ChildEnvironment::ChildEnvironment(const Program& program, Strings given) : given_(given) {
  if (g_for_children.shim[0] == '\0') return;
  const KeepErrno keep_errno;
  change_ = OnSideStack([&] { return Choose(program); });
  bytes_ = WriteChanges({});
}

ChildEnvironment::Change ChildEnvironment::Choose(const Program& program) const {
  const Text shim = ShimIn(given_);
  const Change removal = shim.empty() ? Change::kNone : Change::kRemoveShim;
  const Text skip = ValueOf(given_, kSkipVariable);
  if (!skip.empty() && skip != "0") return removal;
  // The parent has named another copy of the shim on purpose, for a container or another processor.
  if (StartsWith(shim, "/") && shim != g_for_children.shim.data()) return Change::kNone;
  const Obstacle obstacle = Examine(program);
  if (protocol::IsForeign(obstacle) || access(g_for_children.shim.data(), R_OK) != 0)
    return removal;
  // A program that does not load the shim could not undo the changes, and would see them.
  return obstacle == Obstacle::kNone ? Change::kAddShim : Change::kNone;
}

size_t ChildEnvironment::WriteChanges(std::span<char> room) const {
  ChangeWriter writer(given_, room);
  if (change_ == Change::kAddShim) writer.AddShim();
  if (change_ == Change::kRemoveShim) writer.SetPreloads("");
  return writer.bytes();
}

size_t ChildEnvironment::CountEntries(std::span<char> changes) const {
  auto count = static_cast<size_t>(std::count(changes.begin(), changes.end(), '\0'));
  for (Strings entry = given_; entry != nullptr && *entry != nullptr; ++entry) ++count;
  return count;
}

void ChildEnvironment::Apply(std::span<char> changes, char** entries) const {
  char** end = entries;
  for (Strings entry = given_; entry != nullptr && *entry != nullptr; ++entry) *end++ = *entry;
  ForEachWord({changes.data(), changes.size()}, kNull, [&](Text change) {
    const Text name = NameOf(change);
    end = Assign(entries, end, name, name == change ? nullptr : const_cast<char*>(&change.front()));
  });
  *end = nullptr;
}

}  // namespace vramtrace::shim
