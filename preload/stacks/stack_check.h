// VRAMTRACE_CHECK_STACKS: holds each stack that a cache gives to an authority's, and tells the
// score at exit. It makes an event very slow.
#pragma once

#include <cstdint>

#include "protocol/records.h"
#include "recorder/definitions.h"

namespace vramtrace::shim::check {

void CompareNative(uint32_t cached, uint32_t unwound);

// As Python's code objects and frames are published.
void NoteCode(uint32_t id, Bytes file, Bytes function);
void NoteFrame(uint32_t id, const protocol::Frame& frame);

// Compares what was published for `stack`, above `root`, with the traceback that Python would
// print for this thread in a crash. That is its one walker that needs no GIL.
void ComparePython(uint32_t stack, uint32_t root, const void* thread);

}  // namespace vramtrace::shim::check
