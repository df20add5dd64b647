#include "client/answers.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "base/clock.h"
#include "base/error.h"
#include "client/cell.h"
#include "client/followed_process.h"
#include "format/json.h"
#include "format/keepers.h"
#include "format/line_table.h"
#include "format/names.h"
#include "format/stats.h"
#include "format/text.h"
#include "system/host_memory.h"

namespace vramtrace {
namespace {

using json::Json;

constexpr size_t kLinesShown = 8;

Json HostMemory(const FollowedProcess& followed) {
  const std::optional<HostSample> process = ReadHostMemory(followed.replay().process().pid);
  const std::optional<SystemMemory> system = ReadSystemMemory();
  return {{"resident", process ? Json(process->resident_bytes) : Json()},
          {"virtual", process ? Json(process->virtual_bytes) : Json()},
          {"system", system ? Json(system->total_bytes - system->available_bytes) : Json()}};
}

// A number is that GPU, of whichever vendor.
Device FindDevice(const Replay& replay, const Json& wanted) {
  if (wanted.is_number_unsigned() && wanted <= Device::kMaxIndex) {
    for (const auto& [device, account] : replay.ledger().accounts()) {
      if (device.is_gpu() && device.index == wanted) return device;
    }
    return {DeviceKind::kCuda, wanted};
  }
  const std::optional<Device> named =
      wanted.is_string() ? Device::Parse(wanted.get<std::string>()) : std::nullopt;
  if (!named) throw Error("{} is not a device such as 0, cuda:0, hip:1 or cpu", wanted.dump());
  return *named;
}

LogEntry TotalsNow(const Replay& replay, Device device) {
  LogEntry entry;
  const auto& accounts = replay.ledger().accounts();
  if (const auto account = accounts.find(device); account != accounts.end()) {
    entry.TakeTotals(account->second);
  }
  return entry;
}

Json Usage(FollowedProcess& followed, const Json& question) {
  const Replay& replay = followed.replay();
  const LogEntry totals = TotalsNow(replay, FindDevice(replay, question.at("device")));
  return {{"tensors", totals.tensor_bytes}, {"in_use", totals.in_use_bytes}};
}

Json Track(FollowedProcess& followed, const Json& question) {
  const Replay& replay = followed.replay();
  const Device device = FindDevice(replay, question.at("device"));
  LogEntry entry = TotalsNow(replay, device);
  std::string text;
  if (question.at("header")) {
    text = FormatLogHeader(UnixMicroseconds(), entry);
  }
  if (question.at("detail")) {
    entry.rows = followed.inventory().TakeChanges(question.at("tracker"), device);
  }
  Site site;
  site.symbol = {question.at("function"), question.at("file"), question.at("line")};
  site.cell = question.at("cell");
  text += FormatRows(entry, replay) + '\n' + FormatAt(entry, site, replay.process()) + "\n\n";
  return {{"text", text}};
}

Json Tensors(FollowedProcess& followed, const Json& question) {
  const Replay& replay = followed.replay();
  Json tensors = Json::array();
  for (const LogRow& row : followed.inventory().Rows(FindDevice(replay, question.at("device")))) {
    if (row.kind.role != Role::kTensor) continue;
    tensors.push_back(json::With(json::Tensor(replay.catalog().FindShape(row.kind.shape)),
                                 {{"bytes", row.kind.bytes}, {"count", row.count}}));
  }
  return {{"tensors", std::move(tensors)}};
}

Json Host(FollowedProcess& followed, const Json& /*question*/) {
  return {{"host", HostMemory(followed)}};
}

Json RegionFigures(FollowedProcess& followed, const Json& question) {
  std::optional<Region> region = followed.TakeRegion(question.at("region"));
  if (!region && followed.process().first_kept)
    throw Error(
        "the region's events were dropped to stay within --max-size; ask for its figures sooner");
  if (!region) throw Error("the region began in another process, or its start was lost");
  const Json& wanted = question.at("device");
  const Device device =
      wanted.is_null() ? BusiestDevice(*region) : FindDevice(followed.replay(), wanted);
  Json layers = Json::object();
  for (const Layer layer : kLayers) {
    const RegionUsage& usage = region->usage[device][static_cast<size_t>(layer)];
    layers[std::string(LayerName(layer))] = {usage.start_bytes, usage.end_bytes, usage.peak_bytes};
  }
  return {{"device", device.Name()}, {"layers", std::move(layers)}, {"host", HostMemory(followed)}};
}

// The block in use that each address lies in.
Json Blocks(FollowedProcess& followed, const Json& question) {
  const Replay& replay = followed.replay();
  const std::vector<Block> live = followed.live().Blocks();
  Json blocks = Json::array();
  for (const uint64_t address : question.at("addresses")) {
    const auto block = std::find_if(live.rbegin(), live.rend(), [address](const Block& candidate) {
      return candidate.In(Layer::kInUse) && address - candidate.address < candidate.bytes;
    });
    if (block == live.rend()) {
      blocks.emplace_back();
      continue;
    }
    const Site& site = replay.sites()[block->site];
    blocks.push_back(json::With(json::Place(site), {{"place", FormatPlace(site, replay.process())},
                                                    {"bytes", block->bytes}}));
  }
  return {{"blocks", std::move(blocks)}};
}

Json Summary(FollowedProcess& followed, const Json& question) {
  const Replay& replay = followed.replay();
  std::string text = "nothing has been allocated yet\n";
  std::optional<Device> device;
  if (!question.at("device").is_null()) device = FindDevice(replay, question.at("device"));
  if (!replay.ledger().accounts().empty()) {
    const Analysis analysis = followed.Analyze(followed.own_trace(), device);
    if (const std::optional<ProcessDevice> heaviest = Heaviest(analysis)) {
      text =
          FormatStats(FindStats(analysis, *heaviest, Moment{.typed = "moment"}), analysis, Style());
    }
  }
  if (const std::optional<HostSample> host = ReadHostMemory(replay.process().pid)) {
    text += fmt::format("process: RSS {}, VMS {}\n", FormatBytes(host->resident_bytes),
                        FormatBytes(host->virtual_bytes));
  }
  return {{"text", text}};
}

Json FirstScreen(const FollowedProcess& followed, SummaryWriter write) {
  return {{"text", write(followed.Analyze(FindRun(followed.own_trace().folder)), Style())}};
}

Json BeginCell(FollowedProcess& followed, const Json& question) {
  followed.BeginWatch(question.at("watch"));
  return Json::object();
}

Json EndCell(FollowedProcess& followed, const Json& question) {
  return DescribeCell(followed, followed.TakeWatch(question.at("watch")));
}

uint64_t ParseLimit(const Json& question) {
  const std::string limit = question.at("limit");
  const std::optional<uint64_t> bytes = ParseBytes(limit);
  if (!bytes) throw Error("the limit is '{}', which is not a size such as '2 GiB'", limit);
  return *bytes;
}

Json BeginLimit(FollowedProcess& followed, const Json& question) {
  ParseLimit(question);
  if (!question.at("device").is_null()) FindDevice(followed.replay(), question.at("device"));
  followed.BeginWatch(question.at("watch"));
  return Json::object();
}

// Empty unless a device went over.
Json EndLimit(FollowedProcess& followed, const Json& question) {
  const uint64_t limit = ParseLimit(question);
  const Json& only = question.at("device");
  const Watch watch = followed.TakeWatch(question.at("watch"));
  std::string text;
  for (const auto& [device, tally] : watch.new_blocks().tallies()) {
    const bool counts =
        only.is_null() ? device.holds_gpu_memory() : device == FindDevice(followed.replay(), only);
    const uint64_t peak = tally.totals().peak_bytes;
    if (!counts || peak <= limit) continue;
    text += fmt::format("its blocks on {} peaked at {}, which is {} over the limit of {}\n{}",
                        device.Name(), FormatBytes(peak), FormatBytes(peak - limit),
                        FormatBytes(limit), FormatLineTable(tally, followed.replay(), kLinesShown));
  }
  return {{"text", text}, {"knows_keepers", true}};
}

Json LimitsKeepers(FollowedProcess& followed, const Json& /*question*/) {
  constexpr size_t kKeepersShown = 4;
  return {{"text", FormatKeeperTable(FindKeepers(followed.kept(), followed.replay()),
                                     followed.replay(), kKeepersShown)}};
}

Json Answer(FollowedProcess& followed, const Json& question, SummaryWriter write_summary) {
  static const std::map<std::string, Json (*)(FollowedProcess&, const Json&)> handlers = {
      {"usage", Usage},          {"track", Track},
      {"tensors", Tensors},      {"host", Host},
      {"region", RegionFigures}, {"blocks", Blocks},
      {"summary", Summary},      {"begin_limit", BeginLimit},
      {"end_limit", EndLimit},   {"keepers", LimitsKeepers},
      {"begin_cell", BeginCell}, {"end_cell", EndCell}};
  const auto handler = handlers.find(question.at("ask"));
  const bool is_first_screen = question.at("ask") == "first_screen";
  if (handler == handlers.end() && !is_first_screen) {
    throw Error("the Python package is newer than the vramtrace that traces this process");
  }
  for (const uint64_t tracker : question.at("forget")) followed.inventory().Forget(tracker);
  followed.CatchUp(question.at("mark"));
  Json answer =
      is_first_screen ? FirstScreen(followed, write_summary) : handler->second(followed, question);
  answer["lost_events"] = followed.process().outcome.lost_events;
  return answer;
}

}  // namespace

Answers::Answers(const Path& trace, SummaryWriter write_summary)
    : process_(std::make_unique<FollowedProcess>(trace)), write_summary_(write_summary) {}

Answers::~Answers() = default;

// A server that was stopped or slow for long begins again at the last checkpoint.
template <typename Read>
auto Answers::Following(Read read) {
  try {
    return read();
  } catch (const Overtaken&) {
    process_ = std::make_unique<FollowedProcess>(Path(process_->process().trace));
    return read();
  }
}

bool Answers::ReadAhead() {
  return Following([this] { return process_->ReadAhead(); });
}

std::string Answers::To(std::string_view question) {
  // The client looks for the mark at the start of the line.
  Json answer = {{"mark", nullptr}};
  try {
    const Json parsed = Json::parse(question);
    answer["mark"] = parsed.at("mark");
    answer.update(Following([&] { return Answer(*process_, parsed, write_summary_); }));
  } catch (const std::exception& error) {
    answer["error"] = error.what();
  }
  return answer.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace vramtrace
