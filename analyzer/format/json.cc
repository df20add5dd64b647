#include "format/json.h"

#include "format/names.h"
#include "format/notes.h"

namespace vramtrace::json {

Json With(Json object, const Json& more) {
  object.update(more);
  return object;
}

Json Pid(const ProcessAnalysis& process) {
  return OrNull(process.info().pid != 0, process.info().pid);
}

Json Rank(const ProcessInfo& process) { return OrNull(process.rank >= 0, process.rank); }

Json NameOf(Device device) { return OrNull(device.is_known(), device.Name()); }

Json Whose(const ProcessAnalysis& process, Device device) {
  return {{"pid", Pid(process)}, {"device", NameOf(device)}};
}

Json Place(const Site& site) {
  return {{"file", OrNull(site.has_line(), site.symbol.file)},
          {"line", OrNull(site.has_line(), site.symbol.line)},
          {"function", OrNull(site.symbol.function)},
          {"source", OrNull(site.source)},
          {"cell", OrNull(site.cell)}};
}

Json Stack(const std::vector<StackEntry>& frames) {
  Json stack = Json::array();
  for (const StackEntry& entry : frames) {
    Json& frame = stack.emplace_back(With(Place({entry, ""}), {{"module", OrNull(entry.module)}}));
    frame.erase("source");
  }
  return stack;
}

Json ModulePath(const Block& block, const Catalog& catalog) {
  const uint32_t module = catalog.ModuleOf(block.labels.member);
  return OrNull(module != 0, catalog.PathOf(module));
}

Json Tensor(const Shape* shape) {
  if (shape == nullptr) return {{"shape", nullptr}, {"dtype", nullptr}};
  return {{"shape", shape->sizes}, {"dtype", OrNull(std::string(DtypeName(*shape)))}};
}

Json Facts(const DeviceFacts& facts) {
  return {{"name", OrNull(facts.name)},
          {"driver_version", OrNull(facts.driver_version)},
          {"capability", OrNull(facts.capability)},
          {"multiprocessors", OrNull(facts.multiprocessors != 0, facts.multiprocessors)},
          {"total_bytes", OrNull(facts.total_bytes != 0, facts.total_bytes)}};
}

std::string Dump(const Analysis& analysis, const Json& content) {
  const Json state = {{"complete", analysis.complete},
                      {"lost_events", analysis.lost_events},
                      {"dropped_events", analysis.dropped_events}};
  return Dump(With(With(state, content), {{"notes", Notes(analysis)}}));
}

std::string Dump(const Json& view) {
  return view.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace vramtrace::json
