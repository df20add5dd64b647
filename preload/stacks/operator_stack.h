// For --ops: what PyTorch is running on this thread, as frames on top of a Python stack. See
// protocol/operator_frames.h. A `record` is the address of PyTorch's own account of a call.
#pragma once

#include <cstdint>

#include "protocol/records.h"

namespace vramtrace::shim {

// PyTorch numbers the nodes of autograd's graph on each thread.
struct NodeId {
  uint64_t thread = 0;
  int64_t number = -1;
};

// Only the outermost operator counts, anew in each node.
void BeginOperator(const void* record, const char* name);
void BeginNode(const void* record, const char* name);
void IdentifyNode(NodeId node);
void EndRecord(const void* record);

// The present Python stack is that of the call which makes this node, unless a later call says so.
void NoteForwardCall(NodeId node);

// These two are for use in a Recording.
uint32_t WithOperatorFrames(uint32_t python_stack);
void KeepFrame(uint32_t id, const protocol::Frame& frame);

// Has the next allocation note that this PyTorch is unknown.
void RefuseOperators();

}  // namespace vramtrace::shim
