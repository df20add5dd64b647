#include "replay/sites.h"

#include <algorithm>

#include "symbols/libraries.h"

namespace vramtrace {

Origin Sites::Resolve(const Event& event) {
  Origin origin{.name = names_.Intern(catalog_.NameOf(event))};
  std::vector<StackEntry> native = catalog_.Stack(event.native_stack);
  const auto in_allocator = [](const StackEntry& entry) {
    return IsFrameworkAllocator(entry.module);
  };
  const auto allocator = std::find_if(native.begin(), native.end(), in_allocator);
  const auto client = std::find_if_not(allocator, native.end(), in_allocator);
  origin.in_framework_allocator = allocator != native.end();
  origin.bypasses_cache = allocator != native.end() && BypassesCache(allocator->symbol.function);
  origin.takes_workspaces =
      client != native.end() && TakesWorkspaces(client->module, client->symbol.function);
  origin.takes_arenas = std::any_of(native.begin(), native.end(), [](const StackEntry& entry) {
    return TakesArenas(entry.symbol.function);
  });
  origin.lets_go_at_exit = names_[origin.name] == "cuDevicePrimaryCtxRelease" &&
                           std::any_of(native.begin(), native.end(), [](const StackEntry& entry) {
                             return IsExit(entry.symbol.function);
                           });

  // A static runtime is in the user's binary, but is not the user's code.
  const auto runtime = std::find_if(native.rbegin(), native.rend(), [](const StackEntry& entry) {
    return !entry.has_line() && IsRuntimeEntry(entry.symbol.function);
  });
  if (runtime != native.rend()) {
    const std::string& entry = runtime->symbol.function;
    origin.runtime_entry = names_.Intern(entry.substr(0, entry.find('_')));
  }
  native.erase(native.begin(), runtime.base());
  const auto caller = std::find_if(native.begin(), native.end(), [](const StackEntry& entry) {
    return !ForwardsAllocations(entry.module);
  });
  if (caller != native.end()) origin.library = names_.Intern(LibraryName(caller->module));
  const std::vector<StackEntry> python = catalog_.Stack(event.python_stack);
  if (event.api == Api::kPool) SkipPool(native, !python.empty());
  origin.site = Choose(native, python);
  return origin;
}

// The function that reports a pool's blocks is the same for all of them. Its caller is what counts.
void Sites::SkipPool(std::vector<StackEntry>& native, bool has_python) const {
  auto rest = std::find_if_not(native.begin(), native.end(), [](const StackEntry& entry) {
    return entry.symbol.function.starts_with("vramtrace_");
  });
  const auto is_users_line = [this](const StackEntry& entry) {
    return entry.has_line() && IsUsers(entry);
  };
  if (rest != native.end() && (has_python || std::any_of(rest + 1, native.end(), is_users_line))) {
    ++rest;
  }
  native.erase(native.begin(), rest);
}

bool Sites::IsUsers(const StackEntry& entry) const {
  return user_code_.HasNativeFrame(entry.module, entry.symbol.file, entry.symbol.function);
}

SiteId Sites::Choose(const std::vector<StackEntry>& native, const std::vector<StackEntry>& python) {
  const auto is_users = [this](const StackEntry& entry) { return IsUsers(entry); };
  const auto is_users_line = [&](const StackEntry& entry) {
    return entry.has_line() && is_users(entry);
  };

  // Python's frames lie where the interpreter's do: outside an extension's, inside an embedder's.
  const auto interpreter = std::find_if(native.begin(), native.end(), [](const StackEntry& entry) {
    return IsPythonInterpreter(entry.module, entry.symbol.function);
  });
  const auto native_line = std::find_if(native.begin(), native.end(), is_users_line);
  if (native_line < interpreter) return Intern(*native_line);
  for (const StackEntry& entry : python) {
    if (entry.has_line() &&
        user_code_.HasPythonFile(entry.symbol.file, python.back().symbol.file)) {
      return Intern(entry);
    }
  }
  if (native_line != native.end()) return Intern(*native_line);
  if (!python.empty()) return Intern(python.front());

  const auto users = std::find_if(native.begin(), native.end(), is_users);
  if (users != native.end()) return Intern(*users, true);
  const auto named = std::find_if(native.begin(), native.end(), [](const StackEntry& entry) {
    return !entry.symbol.function.empty();
  });
  if (named != native.end()) return Intern(*named);
  return Intern(native.empty() ? StackEntry{} : native.front());
}

SiteId Sites::Intern(const StackEntry& entry, bool lacks_debug_info) {
  std::pair<std::string, uint64_t> key(entry.symbol.file, entry.symbol.line);
  if (!entry.has_line() && !entry.module.empty()) key = {entry.module, entry.offset};
  const auto [id, is_new] = ids_.try_emplace(key, static_cast<SiteId>(sites_.size()));
  if (is_new) {
    sites_.push_back(
        {entry, catalog_.SourceText(entry.symbol.file, entry.symbol.line), lacks_debug_info});
  }
  return id->second;
}

}  // namespace vramtrace
