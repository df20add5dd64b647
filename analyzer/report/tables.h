// What the page's data says once, and then refers to by index.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>

#include "format/groups.h"
#include "format/json.h"
#include "format/names.h"
#include "report/elide.h"

namespace vramtrace::report {

using json::Json;

class Table {
 public:
  size_t Intern(Json row) {
    const auto [entry, is_new] = indexes_.try_emplace(row.dump(), rows_.size());
    if (is_new) {
      rows_.push_back(std::move(row));
      bytes_ += entry->first.size();
    }
    return entry->second;
  }

  const Json& rows() const { return rows_; }
  size_t bytes() const { return bytes_; }  // As the page holds them.

 private:
  Json rows_ = Json::array();
  absl::flat_hash_map<std::string, size_t> indexes_;
  size_t bytes_ = 0;
};

// Processes share rows, so that the page knows one line in all of them.
struct Tables {
  size_t SiteIndex(const Site& site, const ProcessInfo& process) {
    return sites.Intern(
        {{"place", Elide(FormatPlace(site, process))}, {"source", Elide(site.source)}});
  }
  size_t SiteIndex(SiteId site, const Replay& replay) {
    return SiteIndex(replay.sites()[site], replay.process());
  }
  // To the page, any group is a site, with its label for a place.
  size_t GroupIndex(const Block& block, const Replay& replay) {
    if (groups_by() == GroupBy::kLine) return SiteIndex(block.site, replay);
    return sites.Intern(
        {{"place", Elide(FormatGroup(block, replay, groups_by()))}, {"source", ""}});
  }
  size_t KindIndex(const Block& block, const Replay& replay) {
    return kinds.Intern({GroupIndex(block, replay), Elide(FormatContents(block, replay))});
  }

  GroupBy groups_by() const { return by.value_or(GroupBy::kLine); }
  GroupBy flames_by() const { return by.value_or(GroupBy::kStack); }

  std::optional<GroupBy> by;  // As the user asked.
  Table sites = {};
  Table kinds = {};  // Of blocks: a group, and the contents.
  Table frames = {};
};

}  // namespace vramtrace::report
