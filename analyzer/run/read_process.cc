#include "run/read_process.h"

#include <algorithm>
#include <tuple>

#include "host/ring_folder.h"
#include "run/find_runs.h"
#include "run/ring_folders.h"
#include "run/ring_reader.h"

namespace vramtrace {

// Every kind of fact is named here, so that a new one does not compile until it is.
struct ComesFromShim {
  template <typename T, typename... Kinds>
  static constexpr bool kIsAmong = (std::same_as<T, Kinds> || ...);

  template <typename T>
  bool operator()(const T& /*fact*/) const {
    constexpr bool kIsShims = kIsAmong<T, ProcessInfo, Module, Code, Frame, Shape, Notice, Name,
                                       DeviceIdentity, Label, Cell, Member, KeeperStep, LateRank>;
    static_assert(kIsShims != kIsAmong<T, AddressSymbols, SourceLine, Progress, End, DeviceSample,
                                       HostSample, DeviceFacts, StoringLine, Thinned>);
    return kIsShims;
  }
};

// A record that was read from a ring comes again once the collector has put it in the trace. Both
// give the shim's records in the same order, so this numbers them, and drops those whose position
// it has already passed. Records that the collector adds are in no ring, and are not numbered.
class RecordDeduplicator : public RecordSink {
 public:
  explicit RecordDeduplicator(RecordSink& next) : next_(next) {}

  uint64_t position() const { return position_; }
  void GoTo(uint64_t position) { position_ = position; }

  void OnEvent(const Event& event) override {
    if (IsNew()) next_.OnEvent(event);
  }

  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override {
    const uint64_t seen = std::min<uint64_t>(passed_on_ - position_, events.size());
    position_ += events.size();
    passed_on_ = std::max(passed_on_, position_);
    next_.OnEvents(events.subspan(seen), calls);
  }

  void OnFact(const Fact& fact) override {
    if (!std::visit(ComesFromShim(), fact) || IsNew()) next_.OnFact(fact);
  }

 private:
  bool IsNew() {
    if (position_++ < passed_on_) return false;
    ++passed_on_;
    return true;
  }

  RecordSink& next_;
  uint64_t position_ = 0;
  uint64_t passed_on_ = 0;
};

namespace {

Path FolderOf(const Path& trace) { return std::filesystem::absolute(trace).parent_path(); }

std::unique_ptr<RingReader> FindRings(const Path& trace) {
  for (const RingFolder& folder : AllRingFolders(FolderOf(trace))) {
    const Path page = folder.path / trace.filename().replace_extension(protocol::kPageSuffix);
    std::error_code error;
    if (std::filesystem::exists(page, error)) return RingReader::Open(page, RingReader::kReadOnly);
  }
  return nullptr;
}

bool HasRingsElsewhere(const Path& trace) {
  const std::vector<RingFolder> folders = AllRingFolders(FolderOf(trace));
  return std::any_of(folders.begin(), folders.end(), [](const RingFolder& folder) {
    return access(folder.path.c_str(), F_OK) != 0;
  });
}

// A process that found no room even for its page counts its lost events in the name of a file.
uint64_t LossWithoutPage(const Path& trace) {
  const std::string prefix = trace.stem().native() + protocol::kLossInfix;
  uint64_t lost = 0;
  for (const Path& entry : ListBySuffix(FolderOf(trace), "")) {
    const std::string name = entry.filename();
    if (name.starts_with(prefix)) lost += std::strtoull(&name[prefix.size()], nullptr, 10);
  }
  return lost;
}

Outcome OutcomeOf(const End& end, uint64_t lost_events) {
  Outcome outcome{Outcome::kKilled, lost_events, std::nullopt, end.alive_us};
  if (end.ending == Ending::kExited) outcome.state = Outcome::kExited;
  if (end.ending == Ending::kExecuted) outcome.state = Outcome::kExecuted;
  if (end.exit_status_plus_one != 0) outcome.exit_status = end.exit_status_plus_one - 1;
  return outcome;
}

}  // namespace

bool HasRings(const Path& trace) { return FindRings(trace) != nullptr; }

struct ProcessReader::State {
  State(const Path& its_trace, Symbolizer& symbolizer, RecordSink& sink)
      : trace(its_trace), reader(trace), annotator(symbolizer, sink) {}

  Outcome ReadRings();

  Path trace;
  TraceReader reader;
  Annotator annotator;
  RecordDeduplicator records{annotator};
  std::unique_ptr<RingReader> rings;
  std::optional<uint64_t> rings_position;  // The position in `records` that `rings` has reached.
  bool caught_up = true;
};

Outcome ProcessReader::State::ReadRings() {
  const uint64_t end_of_trace = records.position();
  const bool gone = rings->ProcessIsGone();
  const auto place = [](const Progress& at) { return std::tuple(at.ring, at.slot); };
  annotator.BeginAnnotating();
  if (rings_position && place(rings->progress()) >= place(reader.progress())) {
    records.GoTo(*rings_position);
  } else {
    if (!reader.has_process()) records.OnFact(rings->process());
    rings->Seek(reader.progress());
  }
  while (rings->Read(records, gone)) {
  }
  annotator.StopAnnotating();
  rings_position = records.position();
  records.GoTo(end_of_trace);
  caught_up = rings->CaughtUp();
  Outcome outcome = OutcomeOf(rings->end(), rings->progress().lost_events);
  if (!gone || !caught_up) outcome.state = gone ? Outcome::kCut : Outcome::kRunning;
  return outcome;
}

ProcessReader::ProcessReader(const Path& trace, Symbolizer& symbolizer, RecordSink& sink)
    : state_(std::make_unique<State>(trace, symbolizer, sink)) {}

ProcessReader::~ProcessReader() = default;

TraceReader& ProcessReader::trace() { return state_->reader; }
Annotator& ProcessReader::annotator() { return state_->annotator; }

bool ProcessReader::caught_up() const { return state_->caught_up; }

bool ProcessReader::ReadChunk(const OnBytesRead& on_bytes_read) {
  const uint64_t before = state_->reader.offset();
  if (!state_->reader.ReadChunk(state_->records)) return false;
  if (on_bytes_read) on_bytes_read(state_->reader.offset() - before);
  return true;
}

Outcome ProcessReader::ReadAll(const OnBytesRead& on_bytes_read) {
  const Path& trace = state_->trace;
  const TraceReader& reader = state_->reader;
  std::unique_ptr<RingReader>& rings = state_->rings;
  Outcome outcome;
  // A collector may move records from the rings to the trace meanwhile. So this repeats until the
  // trace has not grown while the rings were read.
  do {
    while (ReadChunk(on_bytes_read)) {
    }
    outcome = {reader.damaged() ? Outcome::kDamaged : Outcome::kCut, reader.progress().lost_events};
    if (const std::optional<End>& end = reader.end())
      outcome = OutcomeOf(*end, outcome.lost_events);
    if (outcome.state != Outcome::kCut) return outcome;
    if (!rings) rings = FindRings(trace);
    if (rings) outcome = state_->ReadRings();
  } while (ReadChunk(on_bytes_read));
  if (rings) return outcome;
  const uint64_t lost = reader.has_process() ? 0 : LossWithoutPage(trace);
  if (lost > 0) return {Outcome::kExited, lost};
  if (HasRingsElsewhere(trace)) outcome.state = Outcome::kElsewhere;
  return outcome;
}

}  // namespace vramtrace
