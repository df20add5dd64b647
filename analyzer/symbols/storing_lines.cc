#include "symbols/storing_lines.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "symbols/user_code.h"

namespace vramtrace {
namespace {

constexpr size_t kMostKeeperSteps = 1 << 16;
constexpr size_t kMostFilesSearched = 256;
constexpr size_t kNoPosition = std::string_view::npos;

bool IsInName(char c) {
  return absl::ascii_isalnum(static_cast<unsigned char>(c)) || c == '_' || (c & 0x80) != 0;
}

std::string_view Stripped(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

// Its code alone, with blanks in place of its strings.
std::string WithoutStrings(std::string_view text) {
  std::string code;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && c == '#') break;
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) quote = c == quote ? '\0' : c;
    code += quote != 0 ? ' ' : c;
  }
  return code;
}

int DepthAt(std::string_view text, size_t end) {
  int depth = 0;
  for (const char c : text.substr(0, end))
    depth += c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
  return depth;
}

std::string_view AfterSubscripts(std::string_view text) {
  size_t at = 0;
  for (int depth = 0; at < text.size() && (depth > 0 || text[at] == '['); ++at)
    depth += text[at] == '[' ? 1 : text[at] == ']' ? -1 : 0;
  return text.substr(at);
}

bool HasName(std::string_view text, std::string_view name) {
  for (size_t at = 0; (at = text.find(name, at)) != kNoPosition; ++at) {
    const size_t end = at + name.size();
    if ((at == 0 || !IsInName(text[at - 1])) && (end == text.size() || !IsInName(text[end])))
      return true;
  }
  return false;
}

// What is assigned, if `rest` goes on to the end of an assignment's targets.
std::optional<std::string_view> ValueAfter(std::string_view rest) {
  const size_t equals = rest.find('=');
  if (equals == kNoPosition || rest.substr(equals).starts_with("==")) return std::nullopt;
  const std::string_view targets = rest.substr(0, equals);
  const auto is_in_target = [](char c) { return IsInName(c) || c == ',' || c == '.' || c == ' '; };
  if (!targets.empty() &&
      !(targets.front() == ',' && std::all_of(targets.begin(), targets.end(), is_in_target)))
    return std::nullopt;
  return Stripped(rest.substr(equals + 1, rest.find(';', equals) - equals - 1));
}

}  // namespace

void StoringLines::AddStores(std::string_view text, uint32_t line, Stores& stores) {
  constexpr std::array kAdders = {".append(", ".appendleft(", ".extend(", ".insert(",    ".add(",
                                  ".update(", ".setdefault(", ".put(",    ".put_nowait("};
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = static_cast<size_t>(std::find_if_not(text.begin() + start, text.end(), IsInName) -
                              text.begin());
    if (end == start) continue;
    const std::string_view name = text.substr(start, end - start);
    const std::string_view rest = Stripped(AfterSubscripts(text.substr(end)));
    const bool is_statement = DepthAt(text, start) == 0;
    const std::optional<std::string_view> value = is_statement ? ValueAfter(rest) : std::nullopt;
    const bool adds_to = is_statement && rest.starts_with("+=");
    const auto add = [&](Store::Kind kind) {
      stores[std::string(name)].push_back(
          {kind, line, start > 0 && text[start - 1] == '.', std::hash<std::string_view>()(text)});
    };
    if (text.substr(0, start).ends_with("def ")) {
      add(Store::kDefines);
    } else if (std::any_of(kAdders.begin(), kAdders.end(),
                           [rest](const char* call) { return rest.starts_with(call); }) ||
               (text.substr(end).starts_with('[') && (value || adds_to))) {
      add(Store::kAdds);
    } else if (adds_to || (value && HasName(*value, name))) {
      add(Store::kAccumulates);
    } else if (value && !value->empty() &&
               absl::StripTrailingAsciiWhitespace(std::string(*value)) != "None" &&
               IsInName(value->front()) &&
               !absl::ascii_isdigit(static_cast<unsigned char>(value->front()))) {
      add(Store::kSets);
    }
  }
}

const StoringLines::Stores& StoringLines::StoresOf(const std::string& file,
                                                   const ProcessInfo& process) {
  if (const auto cell = cells_.find(file); cell != cells_.end()) return cell->second;
  if (files_.size() >= kMostFilesSearched) files_.clear();
  const auto [entry, is_new] = files_.try_emplace(file);
  uint32_t line = 0;
  for (const std::string& text :
       is_new ? sources_.Lines(file, process.loaded_unix_us) : std::span<const std::string>())
    AddStores(WithoutStrings(text), ++line, entry->second);
  return entry->second;
}

void StoringLines::AddCell(const Cell& cell) {
  const auto [entry, is_new] = cells_.try_emplace(cell.file);
  if (is_new) cell_files_.push_back(cell.file);
  if (cell.first_line == 1) entry->second.clear();
  uint32_t line = cell.first_line;
  for (const absl::string_view text : absl::StrSplit(cell.text, '\n'))
    AddStores(WithoutStrings({text.data(), text.size()}), line++, entry->second);
}

const KeeperStep* StoringLines::ParentOf(const KeeperStep& step) const {
  return step.parent != 0 ? &steps_[step.parent - 1] : nullptr;
}

// An attribute may be stored to by its class, or by whoever holds the object.
std::optional<StoringLine> StoringLines::FindOnly(const KeeperStep& named,
                                                  std::initializer_list<Store::Kind> kinds,
                                                  const ProcessInfo& process) {
  const bool is_attribute = named.kind == StepKind::kAttribute;
  std::set<std::string> own_files = {named.file};
  for (const KeeperStep* step = &named; is_attribute && step != nullptr; step = ParentOf(*step)) {
    if (step->parent == 0) own_files.insert(step->file);
  }
  // A notebook's globals are of no file.
  const auto is_notebook = [this](const std::string& file) {
    return file.empty() || cells_.contains(file);
  };
  const bool searches_cells = named.line == 0 && std::erase_if(own_files, is_notebook) > 0;
  std::vector<std::string> files(own_files.begin(), own_files.end());
  if (searches_cells) files.insert(files.end(), cell_files_.begin(), cell_files_.end());

  std::vector<StoringLine> found;
  size_t last_text = 0;
  uint32_t next_function = UINT32_MAX;
  for (const std::string& file : files) {
    const Stores& stores = StoresOf(file, process);
    const auto entry = stores.find(named.name);
    if (entry == stores.end()) continue;
    for (const Store& store : entry->second) {
      if (store.is_attribute != is_attribute ||
          std::count(kinds.begin(), kinds.end(), store.kind) == 0)
        continue;
      // A line that a later cell repeats is that cell run again, after an edit.
      const bool is_again =
          std::exchange(last_text, store.text_hash) == store.text_hash && !found.empty() &&
          (found.back().file == file ? found.back().line == store.line : searches_cells);
      if (is_again) found.pop_back();
      found.push_back({0, file, store.line});
    }
    for (const auto& [name, others] : stores) {
      for (const Store& store : others) {
        if (store.kind == Store::kDefines && store.line > named.line && name != named.scope)
          next_function = std::min(next_function, store.line);
      }
    }
  }
  // Other functions may have a local of the same name.
  if (found.size() > 1 && named.line != 0)
    std::erase_if(found, [&](const StoringLine& store) {
      return store.line < named.line || store.line >= next_function;
    });
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

std::optional<StoringLine> StoringLines::Add(KeeperStep step, const ProcessInfo& process,
                                             bool wanted) {
  if (steps_.size() == kMostKeeperSteps) return std::nullopt;
  if (step.parent > steps_.size()) step.parent = 0;
  if (!step.file.empty()) step.file = AbsoluteSourcePath(step.file, process.directory);
  const KeeperStep& added = steps_.emplace_back(std::move(step));
  if (!wanted) return std::nullopt;

  const KeeperStep* named = &added;
  while (named != nullptr && (named->kind == StepKind::kItem || named->kind == StepKind::kInside))
    named = ParentOf(*named);
  if (named == nullptr || named->name.empty()) return std::nullopt;
  std::optional<StoringLine> line;
  if (added.kind == StepKind::kCycle) {
    if (added.line != 0) line = {0, added.file, added.line};
  } else if (added.kind == StepKind::kInside && added.name.ends_with("lru_cache_wrapper")) {
    KeeperStep function = *named;
    function.kind = StepKind::kGlobal;
    line = FindOnly(function, {Store::kDefines}, process);
  } else if (named != &added) {
    line = FindOnly(*named, {Store::kAdds, Store::kAccumulates}, process);
  } else {
    line = FindOnly(added, {Store::kAccumulates}, process);
    if (!line && added.kind == StepKind::kAttribute)
      line = FindOnly(added, {Store::kAccumulates, Store::kSets}, process);
  }
  if (line) line->step = static_cast<uint32_t>(steps_.size());
  return line;
}

}  // namespace vramtrace
