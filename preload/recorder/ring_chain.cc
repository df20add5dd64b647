#include "recorder/ring_chain.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "base/event_clock.h"
#include "base/per_thread.h"
#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "base/system.h"
#include "recorder/collector_process.h"
#include "recorder/config.h"
#include "recorder/os.h"
#include "recorder/process_files.h"

namespace vramtrace::shim {
namespace {

using protocol::ProcessPage;
using protocol::RecordKind;
using protocol::Ring;

// A mapped ring. Each thread keeps a counted reference to the ring that it last wrote, and learns
// of a newer one when it finds its own sealed. A ring is unmapped only with its last reference, so
// writing needs no lock. The count is only touched under the SlowLock.
struct RingFile {
  Ring ring() const { return {mapping, slot_bytes}; }

  void* mapping;
  uint64_t slot_bytes;
  uint64_t references;
};

struct Chain {
  RingFile* newest;
  uint64_t next_number;
  uint64_t retry_at_us;
  bool warned;
};

constinit Chain g_chain{};

void Unreference(RingFile* file) {
  if (file == nullptr || --file->references > 0) return;
  munmap(file->mapping, protocol::kRingHeaderBytes + file->slot_bytes);
  munmap(file, sizeof(RingFile));
}

struct Writer {
  void Retire() {
    Unreference(file);
    *this = {};
  }

  RingFile* file;
  Ring ring;
  uint32_t thread;
  EventClock<> clock;
};

RingFile* CreateNextRing(const ProcessPage& page) {
  const uint64_t waiting = g_chain.next_number - page.oldest_ring.load(std::memory_order_relaxed);
  const uint64_t backlog = (waiting + 1) * page.ring_bytes;
  errno = 0;
  if (waiting > 0 && backlog > config().max_backlog) return nullptr;
  // Unread rings may take about half of the disk's free room at most. The program and the trace
  // need the rest.
  if (waiting > 0 && backlog > protocol::FreeBytes(RingFolder().path.data())) {
    errno = ENOSPC;
    return nullptr;
  }
  auto* file = static_cast<RingFile*>(MapZeroed(sizeof(RingFile)));
  if (file == nullptr) return nullptr;
  *file = {.mapping = CreateRingFile(page, g_chain.next_number),
           .slot_bytes = page.ring_bytes,
           .references = 1};
  if (file->mapping != nullptr) return file;
  const KeepErrno cause;
  munmap(file, sizeof(RingFile));
  return nullptr;
}

// Adds a ring to the chain. The old ring is sealed only once the new one exists, so that after a
// failure it can still take records as the collector drains it.
bool Grow(const ProcessPage& page) {
  // The collector is closing the trace, and would never see another file.
  if (page.state.load() == protocol::ProcessState::kAwaitingLogs) return false;
  if (g_chain.newest != nullptr) RestartCollector();
  RingFile* next = CreateNextRing(page);
  if (next == nullptr) {
    if (!g_chain.warned && ShouldWarn()) {
      Warn("losing events: no room for another ring in %s: %s", RingFolder().path.data(),
           errno == 0 ? "VRAMTRACE_MAX_BACKLOG is reached" : std::strerror(errno));
    }
    g_chain.warned = true;
    g_chain.retry_at_us = Microseconds(CLOCK_MONOTONIC) + kRetryAfterUs;
    return false;
  }
  if (g_chain.newest != nullptr) g_chain.newest->ring().Seal();
  Unreference(g_chain.newest);
  g_chain.newest = next;
  ++g_chain.next_number;
  return true;
}

[[gnu::noinline]] bool WriteSlowly(ProcessPage& page, Writer& writer, RecordKind kind,
                                   const void* data, size_t size) {
  const SlowLock lock;
  for (;;) {
    if (writer.file != g_chain.newest) {
      Unreference(writer.file);
      writer.file = g_chain.newest;
      ++writer.file->references;
      writer.ring = writer.file->ring();
    }
    if (writer.file != nullptr &&
        writer.ring.Write(kind, data, size) == Ring::WriteResult::kWritten) {
      return true;
    }
    if (Microseconds(CLOCK_MONOTONIC) < g_chain.retry_at_us ||
        !OnSideStack([&page] { return Grow(page); })) {
      return false;
    }
  }
}

[[gnu::always_inline]] inline bool Write(ProcessPage& page, Writer& writer, RecordKind kind,
                                         const void* data, size_t size) {
  return (writer.file != nullptr &&
          writer.ring.Write(kind, data, size) == Ring::WriteResult::kWritten) ||
         WriteSlowly(page, writer, kind, data, size);
}

}  // namespace

bool WriteEvent(ProcessPage& page, protocol::Event& event, uint64_t start_us) {
  Writer* writer = PerThread<Writer>::Get();
  if (writer == nullptr) return false;
  if (writer->thread == 0) writer->thread = os::ThreadId();
  event.thread = writer->thread;
  event.time_us = std::max(writer->clock.Microseconds(), start_us) - start_us;
  if (!event.is_short()) return Write(page, *writer, RecordKind::kEvent, &event, sizeof(event));
  return Write(page, *writer, RecordKind::kEvent, &event, protocol::kShortEventBytes);
}

bool WriteRecord(ProcessPage& page, RecordKind kind, const void* data, size_t size) {
  Writer* writer = PerThread<Writer>::Get();
  return writer != nullptr && Write(page, *writer, kind, data, size);
}

void ForgetRings() {
  g_chain = {};

  if (Writer* writer = PerThread<Writer>::GetIfCreated()) *writer = {};
}

}  // namespace vramtrace::shim
