#pragma once

#include <memory>
#include <optional>

#include "base/file.h"
#include "protocol/process_page.h"
#include "protocol/ring.h"
#include "trace/records.h"

namespace vramtrace {

// Reads one process's page and its chain of rings.
class RingReader {
 public:
  // An onlooker changes nothing, and stops where the collector overtakes it.
  enum Role { kCollector, kOnlooker };

  // Null if the page is gone, or not yet filled in.
  static std::unique_ptr<RingReader> Open(const Path& page_path, Role role);

  ProcessInfo process() const;
  protocol::ProcessState state() const { return page_->state; }
  protocol::Collection collection() const { return page_->collection; }
  bool ProcessIsGone() const;
  bool ProcessIsEnding() const;  // Or gone.
  End end() const;               // As it would be if the process ended now.

  Progress progress() const { return {ring_number_, slot_, page_->lost_events}; }
  void Seek(const Progress& progress);

  // Delivers records until none is ready, a ring ends, or a batch has been read. Returns whether
  // it moved on. If the process is gone, slots that it never finished are skipped.
  bool Read(RecordSink& sink, bool process_is_gone);

  // Whether no writer has a slot that is still to be read.
  bool CaughtUp() const;

  // For the collector, once all that has been read is in the trace.
  bool WantsRelease() const;
  void Release();
  void RemoveRings();

  // Last of all, so that another collector would still write the logs.
  void RemovePage();
  void Tell(protocol::Collection outcome) { page_->collection = outcome; }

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
  uint64_t ring_bytes_ = 0;  // A copy, which has been checked.
  std::optional<RingFile> current_;
  std::optional<RingFile> finished_;
  uint64_t ring_number_ = 0;
  uint64_t slot_ = 0;
  mutable int64_t seen_running_unix_us_ = 0;
  protocol::RawRecord record_;
};

}  // namespace vramtrace
