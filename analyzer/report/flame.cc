#include "report/flame.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "format/text.h"
#include "replay/libraries.h"

namespace vramtrace::report {
namespace {

constexpr size_t kNodes = 1500;
constexpr size_t kFewestNodes = 400;

struct Node {
  size_t parent = 0;
  size_t frame = 0;
  uint64_t bytes = 0;
};

// "torch/nn/modules/linear.py". Empty for a file that is in no package.
std::string PathInPackages(const std::string& file) {
  constexpr std::string_view kFolder = "-packages/";
  const size_t found = file.rfind(kFolder);
  return found == std::string::npos ? "" : file.substr(found + kFolder.size());
}

Json Describe(WholeFrame frame, const Replay& replay) {
  const SourceLine* source = replay.catalog().FindSource(frame.symbol.file, frame.symbol.line);
  const std::string packaged = PathInPackages(frame.symbol.file);
  std::string library = packaged.substr(0, packaged.find_first_of("/."));
  if (!frame.module.empty()) library = LibraryName(frame.module);
  if (library.empty()) library = frame.has_line() ? "Python" : "torch";
  if (!packaged.empty()) frame.symbol.file = packaged;
  return {{"name", Elide(FrameName(frame))},
          {"place", frame.has_line() ? FormatPlace(frame, replay.process()) : ""},
          {"source", source != nullptr ? Elide(source->text) : ""},
          {"library", json::OrNull(!frame.is_users, Elide(library))},
          {"native", !frame.module.empty()}};
}

}  // namespace

Json Flame(const BlockSums& sums, const ReportSection& section, Tables& tables) {
  const Replay& replay = *section.process->replay;
  Table frames;  // Only those that are shown go into the page's.
  std::map<std::tuple<std::string, uint32_t, std::string, std::string, uint64_t>, size_t> known;
  std::map<std::pair<size_t, size_t>, size_t> children;
  std::vector<Node> nodes(1);
  for (const auto& [id, sum] : sums) {
    const std::vector<WholeFrame> stack =
        GroupFrames(sum.example, replay, section.analysis->selection.user_code, tables.flames_by());
    size_t node = 0;
    nodes[node].bytes += sum.bytes;
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
      const auto [index, is_unknown] =
          known.try_emplace({frame->symbol.file, frame->symbol.line, frame->symbol.function,
                             frame->module, frame->offset});
      if (is_unknown) index->second = frames.Intern(Describe(*frame, replay));
      const auto [child, is_new] = children.try_emplace({node, index->second}, nodes.size());
      if (is_new) nodes.push_back({node, index->second});
      node = child->second;
      nodes[node].bytes += sum.bytes;
    }
  }
  std::vector<size_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&nodes](size_t a, size_t b) { return nodes[a].bytes > nodes[b].bytes; });
  order.resize(std::min(order.size(), std::max(section.Share(kNodes), kFewestNodes)));
  std::vector<size_t> row_of(nodes.size());
  Json rows = Json::array();
  for (const size_t index : order) {
    const Node& node = nodes[index];
    row_of[index] = rows.size();
    rows.push_back({row_of[node.parent],
                    index == 0 ? Json() : Json(tables.frames.Intern(frames.rows()[node.frame])),
                    node.bytes});
  }
  return rows;
}

}  // namespace vramtrace::report
