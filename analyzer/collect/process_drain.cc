#include "collect/process_drain.h"

#include "analysis/resume.h"
#include "base/error.h"
#include "trace/thinned_copy.h"

namespace vramtrace {
namespace {

constexpr std::chrono::milliseconds kFlushInterval(200);
constexpr size_t kChunkBytes = size_t{1} << 20;

}  // namespace

ProcessDrain::ProcessDrain(std::unique_ptr<RingReader> rings, const Path& trace,
                           Symbolizer& symbolizer)
    : rings_(std::move(rings)), annotator_(symbolizer, *this) {
  TraceReader earlier(trace);
  ResumeReading(earlier, annotator_);
  earlier.ReadAll(annotator_);
  if (earlier.damaged()) throw Error("{} is damaged", trace.native());
  ThinnedCopy::RemoveUnfinished(trace);
  events_ = earlier.events();
  devices_ = earlier.devices();
  used_gpu_ = used_gpu_ || !devices_.empty();
  writer_ = std::make_unique<TraceWriter>(trace, earlier.valid_bytes(), earlier.index());
  if (earlier.end()) {
    rings_->RemoveRings();
    finished_ = true;
    return;
  }
  written_ = earlier.progress();
  rings_->Seek(written_);
  annotator_.BeginAnnotating();
  if (!earlier.has_process()) annotator_.OnFact(rings_->process());
}

bool ProcessDrain::Step(bool may_finish) {
  if (finished_) return false;
  if (writer_->has_unwritten_bytes()) Flush();
  // The process's state is read before its rings. In the other order, it could write its last
  // events and end in between, and they would be missed.
  const bool exiting = rings_->state() == protocol::ProcessState::kAwaitingLogs;
  const bool gone = is_gone_ = rings_->ProcessIsGone();
  const Progress before = rings_->progress();
  const bool moved = rings_->Read(annotator_, gone);
  const Progress after = rings_->progress();
  if (after.ring != before.ring) has_backlog_ = rings_->HasBacklog();
  had_burst_ = after.ring != before.ring || after.slot - before.slot >= rings_->slots() / 4;
  is_behind_ = moved && (gone || exiting || rings_->WantsRelease());
  if (may_finish && !moved && (gone || (exiting && rings_->CaughtUp()))) {
    Finish();
    return true;
  }
  if (std::exchange(has_walked_, false) || rings_->WantsRelease() ||
      writer_->pending_bytes() >= kChunkBytes ||
      std::chrono::steady_clock::now() - flushed_at_ >= kFlushInterval) {
    Flush();
  }
  return moved;
}

void ProcessDrain::Flush() {
  writer_->WriteRest();
  const Progress progress = rings_->progress();
  if (writer_->pending_bytes() == 0 && progress == written_) return;
  writer_->OnFact(progress);
  writer_->Flush();
  rings_->Release();
  events_ += std::exchange(unflushed_events_, 0);
  written_ = progress;
  flushed_at_ = std::chrono::steady_clock::now();
}

void ProcessDrain::Finish() {
  if (!rings_->CaughtUp()) throw Error("its rings are damaged, or do not continue its trace");
  Flush();
  writer_->OnFact(rings_->end());
  writer_->Flush();
  rings_->RemoveRings();
  finished_ = true;
}

void ProcessDrain::OnEvent(const Event& event) {
  used_gpu_ = used_gpu_ || event.device_kind != DeviceKind::kCpu;
  has_walked_ = has_walked_ || event.action == Action::kEndWalk;
  if (writer_ == nullptr) return;
  ++unflushed_events_;
  writer_->OnEvent(event);
}

void ProcessDrain::OnFact(const Fact& fact) {
  if (const auto* device = std::get_if<DeviceIdentity>(&fact)) devices_.push_back(*device);
  if (writer_) writer_->OnFact(fact);
}

}  // namespace vramtrace
