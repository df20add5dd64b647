// Decides which line an event belongs to, and what its stack says about the call.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "replay/catalog.h"
#include "replay/frameworks.h"
#include "replay/names.h"
#include "symbols/user_code.h"

namespace vramtrace {

using SiteId = uint32_t;

// A line of source or, where there is none, an address in a module.
struct Site : StackEntry {
  std::string source;

  void Serialize(auto& archive) { archive(symbol, module, offset, missing, cell, source); }
};

// A module that would have given an event its line, or a source file that would have given text.
struct MissingSymbols {
  auto operator<=>(const MissingSymbols&) const = default;

  std::string path;
  Missing cause = Missing::kNothing;
  bool is_source = false;

  void Serialize(auto& archive) { archive(path, cause, is_source); }
};

// What the stacks of a call say about it.
struct Origin {
  SiteId site = 0;
  NameId name = 0;           // Of the function that was hooked, or of the pool.
  NameId runtime_entry = 0;  // A static runtime's function, seen on the driver call's stack.
  NameId library = 0;        // That made the call.
  FrameworkId framework = kNoFramework;  // That the library, or the pool, belongs to.
  bool in_framework_allocator = false;
  bool bypasses_cache = false;
  bool takes_workspaces = false;
  bool takes_arenas = false;
  bool lets_go_at_exit = false;
  bool may_let_go_at_exit = false;  // Its stack was not unwound, so it cannot show that.
  bool communicates = false;
  bool is_librarys_range = false;  // For a mark: a Python library made it, and not the user's code.
  Labels labels = {};
  bool is_checkpointed = false;    // A checkpoint will drop what this call saves.
  bool is_inner_backward = false;  // A backward pass inside another, as a reentrant checkpoint's.

  void Serialize(auto& archive) {
    archive(site, name, runtime_entry, library, framework, in_framework_allocator, bypasses_cache,
            takes_workspaces, takes_arenas, lets_go_at_exit, may_let_go_at_exit, communicates,
            is_librarys_range, labels, is_checkpointed, is_inner_backward);
  }
};

class Sites {
 public:
  Sites(const Catalog& catalog, UserCode user_code)
      : catalog_(catalog), user_code_(std::move(user_code)) {}

  // The reference is valid until the next call.
  const Origin& OriginOf(const Event& event) {
    const auto known = origins_.find(KeyOf(event));
    return known != origins_.end() ? known->second : Learn(event);
  }

  // Of the blocks that a late start found.
  Origin BeforeStart();

  // A cell can be named after it has run, and again each time it does.
  void NameCell(const Cell& cell);

  // The line of the forward pass that a block of the backward pass belongs to.
  std::optional<Site> ForwardLine(const PythonFrames& stack) const;

  const Site& operator[](SiteId id) const { return sites_[id]; }
  const std::deque<Site>& all() const { return sites_; }
  const Names& names() const { return names_; }
  const std::set<MissingSymbols>& missing_symbols() const { return missing_symbols_; }
  bool saw_python() const { return saw_python_; }
  const UserCode& user_code() const { return user_code_; }

  void Serialize(auto& archive) {
    archive(user_code_, sites_, names_, missing_symbols_, saw_python_, entry_package_, ids_,
            origins_);
  }

 private:
  using OriginKey = std::pair<uint64_t, uint32_t>;

  // What a native stack says by itself. It is cached, since a long Python function makes thousands
  // of calls through the same native stack.
  struct NativeCall {
    Origin origin;  // Without its site.
    std::vector<StackEntry> frames;
    size_t users_line = 0;          // An index into `frames`, or their number.
    bool is_inside_python = false;  // Whether that line is further in than any of Python's.
  };

  static constexpr size_t kMostNativeCalls = 64;

  static OriginKey KeyOf(const Event& event) {
    return {uint64_t{event.native_stack} << 32 | event.python_stack,
            uint32_t{event.name} << 8 | static_cast<uint8_t>(event.api)};
  }

  const Origin& Learn(const Event& event);
  Origin Resolve(const Event& event);
  void NoteEntryPackage(const std::vector<StackEntry>& python);
  bool IsLibrarysRange(const std::vector<StackEntry>& python) const;
  NativeCall Inspect(const Event& event, bool has_python);
  void SkipPool(std::vector<StackEntry>& native, bool has_python) const;
  const StackEntry* UsersPythonLine(const std::vector<StackEntry>& python) const;
  bool IsUsers(const StackEntry& entry) const;
  bool IsUsersLine(const StackEntry& entry) const { return entry.has_line() && IsUsers(entry); }
  SiteId Choose(const NativeCall& call, const std::vector<StackEntry>& python);
  void NoteMissingSymbols(const StackEntry& entry);
  SiteId Intern(const StackEntry& entry);

  const Catalog& catalog_;
  UserCode user_code_;
  std::deque<Site> sites_;
  Names names_;
  std::set<MissingSymbols> missing_symbols_;
  bool saw_python_ = false;
  std::string entry_package_;  // That a console script or `python -m` started.
  absl::flat_hash_map<std::pair<std::string, uint64_t>, SiteId> ids_;
  absl::flat_hash_map<OriginKey, Origin> origins_;  // Resolving a call is slow, so it is done once.
  absl::flat_hash_map<OriginKey, NativeCall> native_calls_;
};

}  // namespace vramtrace
