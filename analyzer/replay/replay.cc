#include "replay/replay.h"

#include <algorithm>

namespace vramtrace {
namespace {

// Counts each mark, and shows it to the search and to the observer.
class MarkRelay : public LedgerObserver {
 public:
  MarkRelay(MarkCounts& counts, std::optional<MarkSearch>& search, LedgerObserver* next)
      : counts_(counts), search_(search), next_(next) {}

  void OnChange(const Change& /*change*/) override {}
  void OnMark(const Mark& mark) override {
    counts_.Add(mark);
    if (search_) search_->See(mark);
    if (next_ != nullptr) next_->OnMark(mark);
  }

 private:
  MarkCounts& counts_;
  std::optional<MarkSearch>& search_;
  LedgerObserver* next_;
};

}  // namespace

Event Replay::WithOwnIds(Event event) const {
  event.native_stack = catalog_.FrameId(event.native_stack);
  event.python_stack = catalog_.FrameId(event.python_stack);
  event.shape = catalog_.ShapeId(event.shape);
  return event;
}

void Replay::OnEvent(const Event& event) {
  std::optional<Origin> origin;
  Apply(WithOwnIds(event), origin);
}

void Replay::OnEvents(std::span<const PackedEvent> events, const Calls& calls) {
  if (std::exchange(calls_serial_, calls.serial) != calls.serial) calls_.clear();
  while (calls_.size() < calls.events.size())
    calls_.push_back({WithOwnIds(calls.events[calls_.size()])});
  for (const PackedEvent& packed : events) {
    CallCache& call = calls_[packed.call];
    packed.CopyTo(call.event);
    call.event.shape = catalog_.ShapeId(packed.shape);
    Apply(call.event, call.origin);
  }
}

inline void Replay::Apply(const Event& event, std::optional<Origin>& origin) {
  latest_time_us_ = std::max(latest_time_us_, event.time_us);
  if (event.action == Action::kMark && event.stream == protocol::kPythonMarks)
    last_question_ = std::max(last_question_, event.address);
  if (event.action == Action::kTeardownBegan) {
    in_teardown_ = true;
  } else if (event.action == Action::kTeardownEnded) {
    in_teardown_ = false;
    for (const Event& held : std::exchange(held_, {})) {
      std::optional<Origin> its_origin;
      Apply(held, its_origin);
    }
  } else if (in_teardown_) {
    held_.push_back(event);
  } else if (protocol::IsMark(event.action)) {
    ApplyMark(event);
  } else if (marks_after_stop_) {
    return;
  } else if (event.action >= Action::kBeginPass && event.action <= Action::kIsState) {
    if (!origin) origin = event.python_stack != 0 ? sites_.OriginOf(event) : Origin();
    ledger_.Label(event, *origin, catalog_);
    if (event.action == Action::kBeginPass && observer_ != nullptr) observer_->OnPass(event);
  } else if (event.action >= Action::kBeginWalk && event.action <= Action::kEndWalk) {
    ledger_.LabelKept(event, catalog_, observer_);
  } else if ((event.flags & protocol::kAdopted) != 0) {
    if (!origin) origin = sites_.BeforeStart();
    ledger_.Adopt(event, *origin, catalog_.FindShape(event.shape));
  } else if (event.action == Action::kBeginAdoption || event.action == Action::kEndAdoption) {
    ledger_.Adopt(event, {}, nullptr);
  } else if (event.action == Action::kCreateContext) {
    AddContext(event);
  } else {
    if (!origin) origin = sites_.OriginOf(event);
    ledger_.Apply(event, *origin, catalog_.FindShape(event.shape));
  }
}

void Replay::OnFact(const Fact& fact) {
  if (const auto* device = std::get_if<DeviceSample>(&fact)) {
    // A sample from the teardown does not fit the ledger, so it serves only if there is no other.
    const auto account = ledger_.accounts().find({device->device_kind, device->device_index});
    const bool has_none =
        account != ledger_.accounts().end() && !account->second.footprint.latest();
    if ((!in_teardown_ && !marks_after_stop_) || has_none) ledger_.Apply(*device);
    const auto context = contexts_.find({device->device_kind, device->device_index});
    if (context != contexts_.end() && device->reach >= SampleReach::kProcess)
      context->second.most_bytes = std::max(context->second.most_bytes, device->process_bytes);
  } else if (const auto* host = std::get_if<HostSample>(&fact)) {
    latest_time_us_ = std::max(latest_time_us_, host->time_us);
    if (marks_after_stop_) return;
    if (!fullest_host_ || host->resident_bytes > fullest_host_->resident_bytes) {
      fullest_host_ = *host;
    }
    if (!in_teardown_) host_samples_.Add(*host);
  } else {
    catalog_.Add(fact);
    if (const auto* cell = std::get_if<Cell>(&fact)) sites_.NameCell(*cell);
  }
}

void Replay::SkipToEndOf(const Replay& whole) {
  catalog_ = whole.catalog_;
  latest_time_us_ = whole.latest_time_us_;
  if (search_) search_->SkipTo(whole.mark_counts_);
}

void Replay::AddContext(const Event& event) {
  const Device device = Device::Of(event);
  if (!device.is_gpu() || !device.is_known() || contexts_.contains(device)) return;
  const Origin& origin = sites_.OriginOf(event);
  contexts_[device] = {origin.site, event.thread, origin.framework};
}

void Replay::ApplyMark(const Event& event) {
  const std::string_view label = catalog_.FindLabel(event.object);
  MarkRelay relay(mark_counts_, search_, marks_after_stop_ ? nullptr : observer_);
  if (marks_after_stop_) return marks_after_stop_->Apply(event, label, {}, {}, &relay);
  marks_.Apply(event, label, sites_.OriginOf(event), ledger_.accounts(), &relay);
  ledger_.ForgetRecentPeaks();
  if (search_ && search_->found()) marks_after_stop_ = marks_;
}

}  // namespace vramtrace
