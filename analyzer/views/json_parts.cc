#include "views/json_parts.h"

#include "views/notes.h"
#include "views/text.h"

namespace vramtrace::json {

Json With(Json object, const Json& more) {
  object.update(more);
  return object;
}

Json Pid(const ProcessAnalysis& process) {
  return OrNull(process.info().pid != 0, process.info().pid);
}

Json NameOf(Device device) { return OrNull(device.is_known(), device.Name()); }

Json Place(const Site& site) {
  return {{"file", OrNull(site.has_line(), site.symbol.file)},
          {"line", OrNull(site.has_line(), site.symbol.line)},
          {"function", OrNull(site.symbol.function)},
          {"source", OrNull(site.source)},
          {"cell", OrNull(site.cell)}};
}

Json Tensor(const Shape* shape) {
  if (shape == nullptr) return {{"shape", nullptr}, {"dtype", nullptr}};
  return {{"shape", shape->sizes}, {"dtype", OrNull(std::string(DtypeName(shape->dtype)))}};
}

Json Facts(const DeviceFacts& facts) {
  return {{"name", OrNull(facts.name)},
          {"driver_version", OrNull(facts.driver_version)},
          {"capability", OrNull(facts.capability)},
          {"multiprocessors", OrNull(facts.multiprocessors != 0, facts.multiprocessors)},
          {"total_bytes", OrNull(facts.total_bytes != 0, facts.total_bytes)}};
}

Json Verdict(const OutOfMemory& verdict) {
  const Snapshot& snapshot = verdict.snapshot;
  const Replay& replay = *snapshot.process->replay;
  const Block& request = verdict.failure.request;
  Json holders = Json::array();
  for (const BlockGroup& group : Group(snapshot, Layer::kInUse, GroupBy::kLine)) {
    holders.push_back(With(Place(replay.sites()[group.largest->site]),
                           {{"blocks", group.blocks}, {"bytes", group.bytes}}));
  }
  Json row = {{"pid", Pid(*snapshot.process)}, {"device", NameOf(snapshot.device)},
              {"cause", verdict.CauseName()},  {"count", verdict.count},
              {"time_us", snapshot.time_us},   {"bytes", request.bytes}};
  row.update(Tensor(replay.catalog().FindShape(request.shape)));
  row.update(Place(replay.sites()[request.site]));
  return With(std::move(row), {{"in_use_bytes", verdict.in_use_bytes},
                               {"cached_bytes", verdict.cached_bytes},
                               {"largest_gap_bytes", OrNull(verdict.largest_gap)},
                               {"unexplained_bytes", OrNull(verdict.unexplained_bytes)},
                               {"others_bytes", OrNull(verdict.others_bytes)},
                               {"capacity_bytes", OrNull(verdict.capacity)},
                               {"holders", std::move(holders)}});
}

std::string Dump(const Analysis& analysis, const Json& content) {
  const Json state = {{"complete", analysis.complete}, {"lost_events", analysis.lost_events}};
  return Dump(With(With(state, content), {{"notes", Notes(analysis)}}));
}

std::string Dump(const Json& view) {
  return view.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace vramtrace::json
