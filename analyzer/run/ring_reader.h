// Reads the shared files that the shim records one process into: its page, which describes the
// process, and its chain of rings, which hold its records. common/protocol has their layouts.
#pragma once

#include <memory>
#include <optional>

#include "base/file.h"
#include "protocol/process_page.h"
#include "protocol/ring.h"
#include "trace/records.h"

namespace vramtrace {

class RingReader {
 public:
  // Only the collector releases slots and removes files. A read-only reader stops if the collector
  // releases a slot that it has not read yet; the record is then in the trace.
  enum Role { kCollector, kReadOnly };

  // Null if the page is gone, or not yet filled in. Throws an Error if it is damaged.
  static std::unique_ptr<RingReader> Open(const Path& page_path, Role role);

  ProcessInfo process() const;
  protocol::ProcessState state() const { return page_->state; }
  protocol::Collection collection() const { return page_->collection; }
  bool ProcessIsGone() const;    // It has died, or called exec.
  bool ProcessIsEnding() const;  // It is exiting, or gone.
  End end() const;               // The trace's last record, if the process ended now.

  Progress progress() const { return {ring_number_, slot_, page_->lost_events}; }
  uint64_t slots() const { return ring_bytes_ / sizeof(protocol::Slot); }  // Of each ring.
  void Seek(const Progress& progress);

  // Delivers records until none is ready, a ring ends, or a batch has been read. Returns whether
  // it moved on. If the process is gone, slots that it never finished are skipped.
  bool Read(RecordSink& sink, bool process_is_gone);

  // Whether every slot that the process has reserved so far has been read.
  bool CaughtUp() const;

  // The rest is for the collector alone, or for a reader in its role.

  std::atomic<protocol::WalkRequest>& walk_request() { return page_->walk_request; }

  // Whether enough has been read that the process should get the space back soon.
  bool WantsRelease() const;

  // Whether several megabytes wait in later rings. It looks at the disk.
  bool HasBacklog() const;

  // These give up records, so all that has been read must be in the trace first.
  void Release();
  void RemoveRings();

  // Call this only once the logs are written: while the page exists, a collector that takes over
  // would still write them.
  void RemovePage();

  // Tells the process, which may be waiting in its exit, how collecting has ended.
  void SetCollection(protocol::Collection outcome) { page_->collection = outcome; }

 private:
  struct RingFile {
    Path path;
    Mapping mapping;
    protocol::Ring ring;
  };

  RingReader(File page_file, Role role);
  Path RingPath(uint64_t number) const;
  std::optional<RingFile> OpenRing() const;

  File page_file_;
  Role role_;
  Mapping page_mapping_;
  protocol::ProcessPage* page_;
  uint64_t ring_bytes_ = 0;  // Checked and copied, since the process could overwrite the page.
  std::optional<RingFile> current_;
  std::optional<RingFile> finished_;  // Read to its end, and not yet released.
  uint64_t ring_number_ = 0;
  uint64_t slot_ = 0;
  mutable int64_t seen_running_unix_us_ = 0;
  protocol::RawRecord record_;
};

}  // namespace vramtrace
