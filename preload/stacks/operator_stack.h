// For --ops: tracks the operator and the autograd node that PyTorch is running on each thread, and
// adds them to a Python stack as pseudo-frames (see protocol/operator_frames.h). A `record` is the
// address of PyTorch's at::RecordFunction for the call.
#pragma once

#include <cstdint>

#include "protocol/records.h"

namespace vramtrace::shim {

// Identifies a node of autograd's graph. PyTorch numbers nodes separately on each thread.
struct NodeId {
  uint64_t thread = 0;
  int64_t number = -1;
};

// PyTorch's observer calls these. Of nested operators only the outermost is kept, but inside a node
// the nesting starts afresh.
void BeginOperator(const void* record, const char* name);
void BeginNode(const void* record, const char* name);
void IdentifyNode(NodeId node);
void EndRecord(const void* record);

// Remembers the present Python stack as that of the forward call which makes this node. A later
// call for the same node replaces it.
void NoteForwardCall(NodeId node);

// Returns the stack with the running node and operator added. Call it in a Recording.
uint32_t WithOperatorFrames(uint32_t python_stack);
// Remembers a new Python frame, so that a forward stack can be copied later. Call it in a
// Recording.
void KeepFrame(uint32_t id, const protocol::Frame& frame);

// Makes the next allocation give a notice that --ops cannot observe this PyTorch.
void RefuseOperators();

}  // namespace vramtrace::shim
