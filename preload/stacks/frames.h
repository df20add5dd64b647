// Interns frames into the one tree that native and Python stacks share.
#pragma once

#include <cstdint>

#include "base/slow_lock.h"
#include "protocol/records.h"
#include "recorder/config.h"
#include "recorder/definitions.h"
#include "stacks/operator_stack.h"
#include "stacks/stack_check.h"

namespace vramtrace::shim {

inline constinit Definitions g_frames(protocol::RecordKind::kFrame, 17);

// The id of the frame at `offset` in `owner`, called from `caller`, or 0 if it cannot be published.
// `position()` is asked only if the frame is new.
template <typename Position>
uint32_t InternFrame(uint32_t caller, protocol::FrameKind kind, uint32_t owner, uint64_t offset,
                     Position position) {
  const Key key{uint64_t{caller} << 32 | owner, offset << 2 | static_cast<uint32_t>(kind)};
  if (const uint32_t id = g_frames.Find(key)) return id;
  const protocol::Frame frame{.caller = caller,
                              .kind = kind,
                              .owner = owner,
                              .position = position(),
                              .instruction = kind == protocol::FrameKind::kPython ? offset + 1 : 0};
  // Other threads can find the id as soon as it is defined. The lock makes them wait until
  // KeepFrame and NoteFrame have stored their data for it.
  const SlowLock lock;
  const uint32_t id = g_frames.Define(key, {BytesOf(frame)});
  if (id != 0 && kind == protocol::FrameKind::kPython) {
    if (config().operators) KeepFrame(id, frame);
    if (config().check_stacks) check::NoteFrame(id, frame);
  }
  return id;
}

// InternFrame for a Python frame whose line is already known.
inline uint32_t PushFrame(uint32_t caller, uint32_t code, uint32_t line) {
  if (code == 0) return 0;
  return InternFrame(caller, protocol::FrameKind::kPython, code, line, [line] { return line; });
}

}  // namespace vramtrace::shim
