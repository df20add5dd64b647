// The functions that python/vramtrace/_shim.py calls. The package may be of another release than
// the shim, so none of them may ever change its meaning.
#include <array>

#include "base/slow_lock.h"
#include "events/record_event.h"
#include "host/masked_source.h"
#include "recorder/collector_process.h"
#include "recorder/process_files.h"
#include "recorder/recorder.h"
#include "vramtrace.h"

namespace vramtrace::shim {

extern "C" const vramtrace_hook_table vramtrace_hooks;

using protocol::Action;
using protocol::kPythonMarks;

VRAMTRACE_EXPORT void vramtrace_python_mark(const char* name) {
  RecordMark(Action::kMark, kPythonMarks, 0, name, __builtin_return_address(0));
}

VRAMTRACE_EXPORT void vramtrace_python_begin(uint64_t id, const char* name) {
  RecordMark(Action::kBeginRegion, kPythonMarks, id, name, __builtin_return_address(0));
}

VRAMTRACE_EXPORT void vramtrace_python_end(uint64_t id) {
  RecordMark(Action::kEndRegion, kPythonMarks, id, nullptr, __builtin_return_address(0));
}

// Records a mark without a label. A reader that has reached it has seen every earlier event of the
// process.
VRAMTRACE_EXPORT void vramtrace_python_milestone(uint64_t id) {
  protocol::Event event{.address = id, .action = Action::kMark, .stream = kPythonMarks};
  RecordEvent(event, Stacks::kNone, nullptr);
}

VRAMTRACE_EXPORT void vramtrace_python_pool_alloc(const char* pool, const char* device,
                                                  const void* address, size_t bytes,
                                                  const vramtrace_tensor* tensor) {
  vramtrace_hooks.pool_alloc_tensor(pool, device, address, bytes, tensor);
}

VRAMTRACE_EXPORT void vramtrace_python_pool_free(const char* pool, const void* address) {
  vramtrace_hooks.pool_free(pool, address);
}

VRAMTRACE_EXPORT void vramtrace_python_pool_failed(const char* pool, const char* device,
                                                   size_t bytes) {
  vramtrace_hooks.pool_failed(pool, device, bytes);
}

VRAMTRACE_EXPORT void vramtrace_python_segment_begin() { vramtrace_hooks.segment_begin(); }
VRAMTRACE_EXPORT void vramtrace_python_segment_end() { vramtrace_hooks.segment_end(); }

// Starts to record, and fills `paths` with the run's folder, the stem of this process's files in
// it, and the vramtrace command. Returns 0 if it cannot record.
VRAMTRACE_EXPORT int vramtrace_python_start(const char** paths) {
  if (!Recording(Recording::kStartIfNeeded)) return 0;
  paths[0] = RunPath();
  paths[1] = Stem();
  paths[2] = CommandPath();
  return 1;
}

// Records the source of a notebook's cell, with secrets masked. A long cell comes in several calls,
// in order. Text that does not fit one record is cut off.
VRAMTRACE_EXPORT void vramtrace_python_cell(const char* file, const char* name, uint32_t first_line,
                                            const char* text) {
  const Recording recording(Recording::kStartIfNeeded);
  if (!recording) return;
  const SlowLock lock;
  static constinit protocol::SourceMasker masker;
  static struct {
    protocol::CellHead head;
    std::array<char, protocol::kMaxRecordBytes - sizeof(protocol::CellHead)> text;
  } record;
  protocol::TextWriter out(record.text);
  const auto append = [&out](const char* part) {
    const size_t before = out.text().size();
    out.Put(part);
    return static_cast<uint32_t>(out.text().size() - before);
  };
  record.head = {append(file), append(name), first_line};
  if (first_line == 1) masker = {};
  masker.MaskLines(text, out);
  PublishRecord(protocol::RecordKind::kCell, &record, sizeof(record.head) + out.text().size());
}

}  // namespace vramtrace::shim
