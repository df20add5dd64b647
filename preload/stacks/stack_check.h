// The self-check that VRAMTRACE_CHECK_STACKS turns on. It compares each cached stack with one from
// libunwind or from Python itself, and prints how many differed at exit. It makes events very slow.
#pragma once

#include <cstdint>

#include "protocol/records.h"
#include "recorder/definitions.h"

namespace vramtrace::shim::check {

void CompareNative(uint32_t cached, uint32_t unwound);

// Call these as each Python code object and frame is published.
void NoteCode(uint32_t id, Bytes file, Bytes function);
void NoteFrame(uint32_t id, const protocol::Frame& frame);

// Compares the published frames of `stack`, above `root`, with the traceback that Python would
// print for this thread in a crash. That is Python's only stack walker that needs no GIL.
void ComparePython(uint32_t stack, uint32_t root, const void* thread);

}  // namespace vramtrace::shim::check
