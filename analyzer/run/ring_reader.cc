#include "run/ring_reader.h"

#include <fcntl.h>
#include <sys/file.h>

#include <bit>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/os.h"
#include "host/ring_folder.h"
#include "run/find_runs.h"
#include "run/ring_records.h"
#include "trace/masking.h"

namespace vramtrace {
namespace {

using protocol::ProcessPage;
using protocol::ProcessState;
using protocol::Ring;

constexpr uint64_t kMaxSlotsAtOnce = 1 << 15;

template <size_t kSize>
std::string Text(const std::array<char, kSize>& field) {
  return {field.data(), strnlen(field.data(), kSize)};
}

int OpenFlags(RingReader::Role role) { return role == RingReader::kCollector ? O_RDWR : O_RDONLY; }

}  // namespace

RingReader::RingReader(File page_file, Role role)
    : page_file_(std::move(page_file)),
      role_(role),
      page_mapping_(page_file_.MapShared(sizeof(ProcessPage), role == kCollector)),
      page_(static_cast<ProcessPage*>(page_mapping_.get())) {}

std::unique_ptr<RingReader> RingReader::Open(const Path& page_path, Role role) {
  std::optional<File> file = File::OpenIfThere(page_path, OpenFlags(role));
  if (!file || file->Size() < sizeof(ProcessPage)) return nullptr;
  std::unique_ptr<RingReader> reader(new RingReader(std::move(*file), role));
  const uint64_t magic = reader->page_->magic.load(std::memory_order_acquire);
  if (magic == 0) return nullptr;
  const uint64_t bytes = reader->page_->ring_bytes;
  if (magic != protocol::kProcessPageMagic || !std::has_single_bit(bytes) ||
      bytes < protocol::kMinRingBytes || bytes > protocol::kMaxRingBytes) {
    throw Error("{} is damaged, or was written by another version of libvramtrace.so",
                page_path.native());
  }
  reader->ring_bytes_ = bytes;
  return reader;
}

ProcessInfo RingReader::process() const {
  return WithMaskedCommand({page_->pid, page_->rank, page_->start_unix_us, Text(page_->host),
                            Text(page_->directory), Text(page_->command), page_->forked_from,
                            page_->loaded_unix_us, page_->command_form});
}

bool RingReader::ProcessIsGone() const {
  const int64_t now = UnixMicroseconds();
  if (page_file_.TryLock(LOCK_SH)) return true;
  seen_running_unix_us_ = now;
  return false;
}

bool RingReader::ProcessIsEnding() const {
  return state() == ProcessState::kExited || state() == ProcessState::kAwaitingLogs ||
         ProcessIsGone();
}

End RingReader::end() const {
  End end{state() == ProcessState::kExecuting ? Ending::kExecuted : Ending::kExited,
          page_->exit_status_plus_one};
  if (state() == ProcessState::kRunning) end = {Ending::kKilled};
  const int64_t start = page_->start_unix_us;
  if (start > 0 && seen_running_unix_us_ > start) {
    end.alive_us = static_cast<uint64_t>(seen_running_unix_us_ - start);
  }
  return end;
}

void RingReader::Seek(const Progress& progress) {
  current_.reset();
  ring_number_ = progress.ring;
  slot_ = progress.slot;
}

Path RingReader::RingPath(uint64_t number) const {
  protocol::PathBuffer path{};
  protocol::FormatRingPath(path, page_file_.path().parent_path().c_str(),
                           page_file_.path().stem().c_str(), number);
  return path.data();
}

std::optional<RingReader::RingFile> RingReader::OpenRing() const {
  const size_t bytes = protocol::kRingHeaderBytes + ring_bytes_;
  const std::optional<File> file = File::OpenIfThere(RingPath(ring_number_), OpenFlags(role_));
  if (!file || file->Size() < bytes) return std::nullopt;
  Mapping mapping = file->MapShared(bytes, role_ == kCollector);
  const Ring ring(mapping.get(), ring_bytes_);
  // An empty ring is not kept open: if the process fails to map its first ring, it removes the
  // file, and may create another under the same name.
  if (ring.reserved() == 0 && !ring.EndsAt(0)) return std::nullopt;
  return RingFile{file->path(), std::move(mapping), ring};
}

bool RingReader::Read(RecordSink& sink, bool process_is_gone) {
  if (!current_) current_ = OpenRing();
  if (!current_) return false;
  const Ring ring = current_->ring;
  const uint64_t first = slot_;
  const uint64_t end = std::min({ring.reserved(), ring.released() + ring.capacity(),
                                 first + std::min(ring.capacity() / 2, kMaxSlotsAtOnce)});
  while (slot_ < end) {
    const bool finished = ring.Read(slot_, record_);
    // If the slots were released during the copy, the process may have overwritten them.
    std::atomic_thread_fence(std::memory_order_acquire);
    if (ring.released() > slot_ || (!finished && !process_is_gone)) break;
    if (finished) DeliverRingRecord(record_, sink);
    slot_ += finished ? Ring::SlotsFor(record_.size) : 1;
  }
  if (!ring.EndsAt(slot_)) return slot_ != first;
  finished_ = std::exchange(current_, std::nullopt);
  ++ring_number_;
  slot_ = 0;
  return true;
}

bool RingReader::CaughtUp() const {
  if (current_) return current_->ring.reserved() == slot_;
  // No ring is open if the next has nothing in it yet, or if it has been removed.
  return slot_ == 0 && page_->oldest_ring <= ring_number_;
}

bool RingReader::WantsRelease() const {
  return finished_ ||
         (current_ && slot_ - current_->ring.released() >= current_->ring.capacity() / 4);
}

bool RingReader::HasBacklog() const {
  constexpr uint64_t kBacklogBytes = 8 << 20;
  return access(RingPath(ring_number_ + 1 + kBacklogBytes / ring_bytes_).c_str(), F_OK) == 0;
}

void RingReader::Release() {
  if (current_) current_->ring.Release(slot_);
  if (finished_) {
    finished_->ring.Release(finished_->ring.reserved());
    // An idle thread of the process may keep the file mapped, so its blocks are freed first.
    os::FreeBlocks(static_cast<char*>(finished_->mapping.get()) + protocol::kRingHeaderBytes,
                   ring_bytes_);
    unlink(finished_->path.c_str());
    finished_.reset();
  }
  page_->oldest_ring = ring_number_;
}

void RingReader::RemoveRings() {
  const Path& page = page_file_.path();
  for (const Path& ring : ListBySuffix(page.parent_path(), protocol::kRingSuffix)) {
    if (ring.stem().stem() == page.stem()) unlink(ring.c_str());
  }
}

void RingReader::RemovePage() { unlink(page_file_.path().c_str()); }

}  // namespace vramtrace
