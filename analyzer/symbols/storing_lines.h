// Guesses the line that stores into a keeper, from the text of the files around it. It names a line
// only if no other is as likely.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "symbols/source_text.h"

namespace vramtrace {

class StoringLines {
 public:
  explicit StoringLines(SourceText& sources) : sources_(sources) {}

  // Takes each step of a process in turn. It looks for the line only if `wanted`.
  std::optional<StoringLine> Add(KeeperStep step, const ProcessInfo& process, bool wanted);

  // A notebook's cells share their globals, so they are searched together.
  void AddCell(const Cell& cell);

  void Serialize(auto& archive) { archive(steps_, cells_, cell_files_); }

 private:
  // A line in which a name is stored to.
  struct Store {
    enum Kind {
      kAdds,         // name.append(x), name[k] = x
      kAccumulates,  // name += x, name = f(name)
      kSets,         // name = x
      kDefines,      // def name(
    };

    Kind kind;
    uint32_t line;
    bool is_attribute;
    size_t text_hash;

    void Serialize(auto& archive) { archive(kind, line, is_attribute, text_hash); }
  };
  using Stores = absl::flat_hash_map<std::string, std::vector<Store>>;

  static void AddStores(std::string_view text, uint32_t line, Stores& stores);
  const Stores& StoresOf(const std::string& file, const ProcessInfo& process);
  std::optional<StoringLine> FindOnly(const KeeperStep& named,
                                      std::initializer_list<Store::Kind> kinds,
                                      const ProcessInfo& process);
  const KeeperStep* ParentOf(const KeeperStep& step) const;

  SourceText& sources_;
  std::vector<KeeperStep> steps_;
  absl::flat_hash_map<std::string, Stores> files_;
  absl::flat_hash_map<std::string, Stores> cells_;
  std::vector<std::string> cell_files_;  // In the order in which they first ran.
};

}  // namespace vramtrace
