#include "replay/sites.h"

#include <algorithm>
#include <functional>

#include "base/file.h"
#include "replay/libraries.h"

namespace vramtrace {

namespace {

// Frames are innermost first. A model that runs in an optimizer's closure is in a forward pass, but
// one that runs for a checkpoint is in the backward pass.
void ReadLabels(const std::vector<StackEntry>& python, Origin& origin) {
  const Framework& torch = Frameworks()[kPyTorch];
  std::optional<Category> category;
  Phase phase = Phase::kNone;
  int backward_passes = 0;
  for (const StackEntry& entry : python) {
    const Symbol& symbol = entry.symbol;
    if (!category && !IsPass(phase)) category = CategoryOf(symbol.file, symbol.function);
    const Phase own = PhaseOf(symbol.file, symbol.function);
    backward_passes += own == Phase::kBackward ? 1 : 0;
    const bool contains_forward =
        phase == Phase::kForward && (own == Phase::kBackward || own == Phase::kGenerate);
    if ((!IsPass(phase) && own != Phase::kNone) || contains_forward) phase = own;
    if (symbol.file.ends_with(torch.checkpoint_file) &&
        !python.front().symbol.file.ends_with(torch.checkpoint_file))
      origin.is_checkpointed = true;
  }
  origin.labels.phase = phase;
  origin.labels.category =
      category.value_or(IsPass(phase) ? Category::kTemporaries : Category::kOther);
  origin.labels.is_bulk_update =
      !python.empty() && python.front().symbol.function.starts_with(torch.bulk_update_prefix);
  origin.is_inner_backward = backward_passes > 1;
}

}  // namespace

// An installed program has no code of the user's, but for the few lines of its script.
void Sites::NoteEntryPackage(const std::vector<StackEntry>& python) {
  if (python.empty() || !entry_package_.empty()) return;
  const auto starts_program = [](const StackEntry& entry) {
    const Path file = entry.symbol.file;
    return file.native().ends_with("runpy.py") || file == "<frozen runpy>" ||
           (file.parent_path().filename() == "bin" && file.extension() != ".py");
  };
  const auto first = std::find_if_not(python.rbegin(), python.rend(), starts_program);
  if (first != python.rbegin() && first != python.rend())
    entry_package_ = PackageOf(first->symbol.file);
}

const Origin& Sites::Learn(const Event& event) {
  saw_python_ = saw_python_ || event.python_stack != 0;
  return origins_.try_emplace(KeyOf(event), Resolve(event)).first->second;
}

Origin Sites::Resolve(const Event& event) {
  const std::vector<StackEntry> python = catalog_.PythonStack(event.python_stack).frames;
  Event native_part = event;
  native_part.python_stack = python.empty() ? 0 : 1;
  if (native_calls_.size() == kMostNativeCalls) native_calls_.clear();
  const auto [call, is_new] = native_calls_.try_emplace(KeyOf(native_part));
  if (is_new) call->second = Inspect(event, !python.empty());

  Origin origin = call->second.origin;
  origin.is_librarys_range = event.api == Api::kNone && IsLibrarysRange(python);
  ReadLabels(python, origin);
  NoteEntryPackage(python);
  origin.site = Choose(call->second, python);
  return origin;
}

bool Sites::IsLibrarysRange(const std::vector<StackEntry>& python) const {
  const auto opener = std::find_if(python.begin(), python.end(), [](const StackEntry& entry) {
    return !ForwardsRanges(entry.symbol.file);
  });
  return opener != python.end() &&
         !user_code_.HasPythonFile(opener->symbol.file, python.back().symbol.file);
}

Sites::NativeCall Sites::Inspect(const Event& event, bool has_python) {
  Origin origin{.name = names_.Intern(catalog_.NameOf(event))};
  std::vector<StackEntry> native = catalog_.Stack(event.native_stack);
  const auto in_allocator = [](const StackEntry& entry) {
    return FrameworkOfAllocator(entry.module) != nullptr;
  };
  const auto allocator = std::find_if(native.begin(), native.end(), in_allocator);
  const auto client = std::find_if_not(allocator, native.end(), in_allocator);
  origin.in_framework_allocator = allocator != native.end();
  if (origin.in_framework_allocator) {
    const Framework& framework = *FrameworkOfAllocator(allocator->module);
    origin.bypasses_cache =
        framework.bypasses_cache != nullptr && framework.bypasses_cache(allocator->symbol.function);
    origin.takes_workspaces = framework.takes_workspaces != nullptr && client != native.end() &&
                              framework.takes_workspaces(client->module, client->symbol.function);
  }
  origin.takes_arenas = std::any_of(native.begin(), native.end(), [](const StackEntry& entry) {
    return TakesArenas(entry.symbol.function);
  });
  if (names_[origin.name] == "cuDevicePrimaryCtxRelease") {
    origin.lets_go_at_exit = std::any_of(native.begin(), native.end(), [](const StackEntry& entry) {
      return IsExit(entry.symbol.function);
    });
    origin.may_let_go_at_exit =
        std::all_of(native.begin(), native.end(), [&](const StackEntry& entry) {
          return entry.module == native.front().module && entry.offset == native.front().offset;
        });
  }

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
  if (caller != native.end()) {
    origin.library = names_.Intern(LibraryName(caller->module));
    origin.framework = FrameworkOfLibrary(caller->module);
    origin.communicates = IsCommunicationLibrary(caller->module);
  }
  if (event.api == Api::kPool) {
    origin.framework = FrameworkOfPool(names_[origin.name]);
    if (origin.framework == kNoFramework) SkipPool(native, has_python);
  }

  // Python's frames lie where the interpreter's do: outside an extension's, inside an embedder's.
  const auto interpreter = std::find_if(native.begin(), native.end(), [](const StackEntry& entry) {
    return IsPythonInterpreter(entry.module, entry.symbol.function);
  });
  const auto line =
      std::find_if(native.begin(), native.end(), std::bind_front(&Sites::IsUsersLine, this));
  // Note the user's frames that have no line, since the call will count for one further out. Many
  // Python extensions pass for the user's code and have no lines, which is not worth a note.
  for (auto entry = native.begin(); entry < std::min(line, interpreter); ++entry) {
    const bool lacks_lines = !has_python && line != native.end() && entry->module != line->module;
    if (IsUsers(*entry) && (entry->missing != Missing::kNothing || lacks_lines))
      NoteMissingSymbols(*entry);
  }
  const auto users_line = static_cast<size_t>(line - native.begin());
  const bool is_inside_python = line < interpreter;
  return {origin, std::move(native), users_line, is_inside_python};
}

// The function that reports a pool's blocks is the same for all of them. Its caller is what counts.
void Sites::SkipPool(std::vector<StackEntry>& native, bool has_python) const {
  auto rest = std::find_if_not(native.begin(), native.end(), [](const StackEntry& entry) {
    return entry.symbol.function.starts_with("vramtrace_");
  });
  const auto is_users_line = std::bind_front(&Sites::IsUsersLine, this);
  if (rest != native.end() && (has_python || std::any_of(rest + 1, native.end(), is_users_line))) {
    ++rest;
  }
  native.erase(native.begin(), rest);
}

const StackEntry* Sites::UsersPythonLine(const std::vector<StackEntry>& python) const {
  const auto found = std::find_if(python.begin(), python.end(), [&](const StackEntry& entry) {
    return entry.has_line() &&
           user_code_.HasPythonFile(entry.symbol.file, python.back().symbol.file);
  });
  if (!entry_package_.empty() && (found == python.end() || found + 1 == python.end())) {
    const auto own = std::find_if(python.begin(), found, [this](const StackEntry& entry) {
      return entry.has_line() && PackageOf(entry.symbol.file) == entry_package_ &&
             !user_code_.Disowns(entry.symbol.file);
    });
    if (own != found) return &*own;
  }
  return found != python.end() ? &*found : nullptr;
}

Origin Sites::BeforeStart() {
  constexpr const char* kName = "(before the start)";
  const auto [id, is_new] =
      ids_.try_emplace({kName, UINT64_MAX}, static_cast<SiteId>(sites_.size()));
  if (is_new) sites_.emplace_back().symbol.function = kName;
  const NameId torch = names_.Intern(std::string(Frameworks()[kPyTorch].name));
  return {.site = id->second,
          .name = torch,
          .library = torch,
          .framework = kPyTorch,
          .in_framework_allocator = true};
}

void Sites::NameCell(const Cell& cell) {
  for (Site& site : sites_) {
    if (site.symbol.file != cell.file) continue;
    site.cell = cell.name;
    if (const SourceLine* source = catalog_.FindSource(cell.file, site.symbol.line)) {
      site.source = source->text;
    }
  }
}

std::optional<Site> Sites::ForwardLine(const PythonFrames& stack) const {
  if (stack.forward.empty()) return std::nullopt;
  const StackEntry* users = UsersPythonLine(stack.forward);
  return Site{users != nullptr ? *users : stack.forward.front(), ""};
}

bool Sites::IsUsers(const StackEntry& entry) const {
  return user_code_.HasNativeFrame(entry.module, entry.symbol.file, entry.symbol.function);
}

SiteId Sites::Choose(const NativeCall& call, const std::vector<StackEntry>& python) {
  const std::vector<StackEntry>& native = call.frames;
  if (call.is_inside_python) return Intern(native[call.users_line]);
  if (const StackEntry* entry = UsersPythonLine(python)) return Intern(*entry);
  if (call.users_line < native.size()) return Intern(native[call.users_line]);
  if (!python.empty()) return Intern(python.front());

  const auto users =
      std::find_if(native.begin(), native.end(), std::bind_front(&Sites::IsUsers, this));
  if (users != native.end()) {
    NoteMissingSymbols(*users);
    return Intern(*users);
  }
  const auto named = std::find_if(native.begin(), native.end(), [](const StackEntry& entry) {
    return !entry.symbol.function.empty();
  });
  if (named != native.end()) return Intern(*named);
  return Intern(native.empty() ? StackEntry{} : native.front());
}

void Sites::NoteMissingSymbols(const StackEntry& entry) {
  missing_symbols_.insert({entry.module, std::max(entry.missing, Missing::kNoDebugInfo)});
}

SiteId Sites::Intern(const StackEntry& entry) {
  const Symbol& symbol = entry.symbol;
  std::pair<std::string, uint64_t> key(symbol.file, symbol.line);
  // Two builds can have one path, and different functions at one address.
  if (!entry.has_line() && !entry.module.empty()) {
    key = {entry.module + '\0' + symbol.function, entry.offset};
  }
  const auto [id, is_new] = ids_.try_emplace(key, static_cast<SiteId>(sites_.size()));
  if (is_new) sites_.push_back({entry, ""});
  // A line loses its text if it runs again after its file has been edited and loaded anew.
  if (const SourceLine* source = catalog_.FindSource(symbol.file, symbol.line)) {
    sites_[id->second].source = source->text;
    if (source->missing != Missing::kNothing)
      missing_symbols_.insert({symbol.file, source->missing, true});
  }
  return id->second;
}

}  // namespace vramtrace
