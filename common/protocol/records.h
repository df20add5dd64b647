// The layouts of the records that the shim puts in a ring. Enumerator values also go into traces,
// so they are never renumbered.
//
// Modules, code objects, frames, shapes, names, labels, members and keepers' steps are each
// numbered from 1 in the order in which they are published, and always precede their first use. Id
// 0 means "none".
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace vramtrace::protocol {

enum class RecordKind : uint8_t {
  kEvent = 1,
  kModule = 2,
  kCode = 3,
  kFrame = 4,
  kShape = 5,
  kNotice = 6,  // Text for the user: something that this process could not record.
  kName = 7,    // The name of a function that allocates, or of a pool.
  kDevice = 8,
  kLabel = 9,  // The text of a mark or a region.
  kCell = 10,
  kMember = 11,
  kKeeperStep = 12,
  kLateRank = 13,  // An int32_t.
};

enum class Action : uint8_t {
  kAllocate = 1,
  kAllocateFailed = 2,
  kFree = 3,
  kFreeFailed = 4,  // Cancels the same thread's last kFree, kUnmap or kDestroyContext.
  kTeardownBegan = 5,
  kTeardownEnded = 6,  // The program went on allocating after Python had shut down.
  kDescribe = 7,       // The block at `address` turns out to have `shape`.
  kDestroyContext = 8,

  // Virtual memory. `object` is the handle of the physical memory.
  kMap = 9,
  kUnmap = 10,
  kRetain = 11,  // One more reference to what is mapped at `address`.

  // A graph's plan is the allocations and frees that each launch makes. `object` is the graph.
  kPlanAllocate = 12,
  kPlanFree = 13,
  kAppendPlan = 14,  // Appends the plan of the graph whose handle is in `address`.
  kClearPlan = 15,
  kLaunch = 16,

  // A sample of the driver's own count: `bytes` is what the process holds, and `object` its limit.
  kSample = 17,

  // Marks and regions. `object` is the label's id. An end closes the region that began with the
  // same id in `address` or, if that is 0, its thread's innermost region. `stream` is the source of
  // the marks, and each source has its own ids and its own nesting.
  kMark = 18,
  kBeginRegion = 19,
  kEndRegion = 20,

  kCreateContext = 21,
  // The stack is about to run a model, a backward pass or an optimizer's step. For a model,
  // `address` tells it from the others.
  kBeginPass = 22,
  kEndBackward = 23,

  // These tell what the block at `address` is.
  kIsWeight = 24,    // `context` is its member, or 0 if it belongs to no module.
  kIsSaved = 25,     // For a backward pass. It has a stack only if the program's hooks packed it.
  kIsGradient = 26,  // Of the block at `object`.
  kIsState = 27,     // An optimizer's, for the block at `object`.

  // A walk of Python's heap, which finds what keeps each block.
  kBeginWalk = 28,
  // `context` is the last step of the block's path. `bytes` is how many of its elements can be
  // reached, or 0 for all. `object` tells one cycle of garbage from another.
  kIsKept = 29,
  kEndWalk =
      30,  // `context` has the bits below, `bytes` the pause in µs, and `address` the objects.

  // Tracing has begun in a running process. Between these two come the blocks that it had, each
  // flagged kAdopted. The list may be stale, so what other events say of an address counts instead.
  kBeginAdoption = 31,
  kEndAdoption = 32,

  kAreWeights = 33,  // The pools' blocks in the `bytes` from `address` on.
};

inline constexpr uint32_t kWalkedAll = 1;     // So only native code holds the other blocks.
inline constexpr uint32_t kAwaitsAnswer = 2;  // The process is exiting, and offers a long walk.

constexpr bool IsMark(Action action) {
  return action >= Action::kMark && action <= Action::kEndRegion;
}

// A program can make new labels without end. An event only names one of the latest kLabelsKept
// labels, so a reader need not keep older ones.
inline constexpr size_t kLabelsKept = 1 << 16;

// The sources of marks, as given in `stream`. Each named NVTX domain has a further value.
inline constexpr uint64_t kHeaderMarks = 0;
inline constexpr uint64_t kPythonMarks = 1;
inline constexpr uint64_t kNvtxMarks = 2;
inline constexpr uint64_t kRoctxMarks = 3;

enum class Api : uint8_t {
  kNone = 0,
  kCudaRuntime = 1,
  kCudaDriver = 2,
  kHip = 3,
  kTorch = 4,
  kTorchMapping = 5,  // CPU tensors in mapped files and shared memory.
  kMetal = 7,
  kMetalHeap = 8,    // A resource inside a heap.
  kPool = 9,         // A block of a pool, which `name` names.
  kHostBuffer = 10,  // Host memory that a framework takes, or maps, as it would a driver's.
};

enum class DeviceKind : uint8_t {
  kCpu = 0,
  kCuda = 1,
  kHip = 2,
  kMetal = 3,
  kPinned = 4,
  kManaged = 5,
};

// What an event's address is, and what keeps the memory alive.
enum class Memory : uint8_t {
  kLinear = 0,
  kStreamOrdered = 1,
  kArray = 2,  // The address is a handle.
  // The address is a handle. The memory is freed once it is both released and unmapped.
  kPhysical = 3,
  kCounted = 4,  // Reference-counted: each open gives the same address, and needs its own free.
  kOverlay = 5,  // Placed at `offset` in the heap `object`, where it may overlap other blocks.
};

// What a block is for.
enum class Category : uint8_t {
  kWeights,  // Parameters and buffers.
  kGradients,
  kOptimizerState,
  kActivations,  // Saved for a backward pass.
  kKvCache,
  kCommunication,
  kTemporaries,
  kWorkspace,
  kOther,
};

inline constexpr size_t kCategories = static_cast<size_t>(Category::kOther) + 1;

// As JSON and vramtrace.h name them.
inline constexpr std::array<std::string_view, kCategories> kCategoryKeys = {
    "weights",       "gradients",   "optimizer_state", "activations", "kv_cache",
    "communication", "temporaries", "workspace",       "other"};

// Bits of Event::flags.
inline constexpr uint8_t kImported = 1;     // Another process or API owns the memory.
inline constexpr uint8_t kSegment = 2;      // An allocator carves blocks from it.
inline constexpr uint8_t kUncached = 4;     // PyTorch is set to run without its cache.
inline constexpr uint8_t kCollected = 8;    // Python's cycle collector was running.
inline constexpr uint8_t kCaptured = 16;    // The thread's stream was being captured into a graph.
inline constexpr uint8_t kEvaluating = 32;  // The model is not in training mode.
// It was there before tracing began. Physical memory has no handle then: `address` is its mapping.
inline constexpr uint8_t kAdopted = 64;

inline constexpr int16_t kUnknownDevice = -1;

// Ids of contexts. A device's primary context has the device's index plus 1. The contexts that the
// program creates are numbered from here.
inline constexpr uint32_t kFirstCreatedContext = 1 << 16;

// For a pool's allocation, `context` may tell its place in a call that runs a compiled function.
inline constexpr uint32_t kFirstOfCall = 1;
inline constexpr uint32_t kLaterInCall = 2;

struct Event {
  bool operator==(const Event&) const = default;
  bool is_short() const { return (stream | object | offset) == 0; }

  // The member that was running at an allocation. It is kept in a field that the event has no other
  // use for, and that does not make a tensor's event long.
  uint32_t module() const {
    return api == Api::kTorch           ? context
           : memory == Memory::kOverlay ? 0
                                        : static_cast<uint32_t>(offset);
  }

  uint64_t time_us = 0;  // Since the process began to record.
  uint64_t address = 0;
  uint64_t bytes = 0;  // 0 in a free: the allocation has the size.
  uint32_t native_stack = 0;
  uint32_t python_stack = 0;
  uint32_t shape = 0;
  uint32_t thread = 0;
  int16_t status = 0;  // The vendor's error code.
  int16_t device_index = kUnknownDevice;
  DeviceKind device_kind = DeviceKind::kCpu;
  Action action = Action::kAllocate;
  Api api = Api::kNone;
  Memory memory = Memory::kLinear;
  uint32_t context = 0;  // The context whose destruction frees the block, or 0.
  uint16_t name = 0;
  uint8_t flags = 0;
  uint8_t category_plus_one = 0;  // Of a pool's block, or 0.

  // If these three are all 0, the event is written without them, and so fits one slot of a ring.
  uint64_t stream = 0;
  uint64_t object = 0;
  uint64_t offset = 0;
};

inline constexpr size_t kShortEventBytes = offsetof(Event, stream);

// A kDevice record. It is followed by the id by which the vendor's management library knows the
// device, and then the driver's path.
struct DeviceHead {
  DeviceKind kind;
  uint8_t id_size;
  int16_t index;
};

// A kModule record. It is followed by the build id, and then the path.
struct ModuleHead {
  uint32_t build_id_size;
};

// A kCode record, for a Python code object. It is followed by the file name and then the function
// name, both UTF-8.
struct CodeHead {
  uint32_t file_size;
};

// A kCell record: lines of a notebook's cell. It is followed by the file name under which Python
// runs the cell, the cell's name, and then its text from `first_line` on.
struct CellHead {
  uint32_t file_size;
  uint32_t name_size;
  uint32_t first_line;
};

// A kMember record: a module or a tensor of a model. It is followed by its name in its parent, and
// then its class's, which a tensor lacks. A model itself has no parent and no name.
struct MemberHead {
  uint32_t parent;
  uint32_t name_size;
};

// One step on the way from a name to a block.
enum class StepKind : uint32_t {
  // A path begins with one of these.
  kGlobal = 1,   // The scope is the module, or empty for __main__.
  kLocal = 2,    // The scope is the function. A value on its way to a variable has no name.
  kHandled = 3,  // The exception that a thread is handling.
  kCycle = 4,    // Of garbage. The name is a class's or a function's. The steps round it follow.
  kNative = 5,   // An object that only native code refers to. The name is its type's.

  kAttribute = 6,
  kItem = 7,   // Any element, key or value of a container.
  kLayer = 8,  // Any numbered child of a module.
  kClosure = 9,
  kSuspended = 10,  // A local of a generator or a coroutine, which is the scope.
  kInside = 11,     // An object of the named type refers to it in some other way.
  kCycleEnd = 12,

  // Nothing follows these.
  kTraceback = 13,
  kGraph = 14,
};

// A kKeeperStep record. It is followed by its name, its scope, and the file that has the scope.
struct KeeperStepHead {
  uint32_t parent = 0;
  StepKind kind = StepKind::kGlobal;
  uint32_t line = 0;  // Where a function begins, or 0.
  uint16_t name_size = 0;
  uint16_t scope_size = 0;
};

enum class FrameKind : uint32_t { kNative = 1, kPython = 2 };

// A kFrame record. Stacks form a tree of frames, and a stack's id is that of its innermost frame.
struct Frame {
  uint32_t caller = 0;
  FrameKind kind = FrameKind::kNative;
  uint64_t owner = 0;     // The id of the module or of the code object.
  uint64_t position = 0;  // An ELF virtual address inside the call instruction, or a line.
  // Tells apart the calls on one Python line: the instruction's offset plus 1, or 0 if unknown.
  uint64_t instruction = 0;

  bool operator==(const Frame&) const = default;
};

// An event can refer to one of the last so many shapes. The shim publishes an older one again.
inline constexpr size_t kShapesKept = 1 << 17;

inline constexpr int32_t kUnknownDtype = -1;
inline constexpr int32_t kNamedDtype = -2;  // It is not PyTorch's.

// A kShape record. It is followed by `rank` sizes, then by as many strides if PyTorch passed any,
// each an int64_t. With kNamedDtype, the dtype's name comes in place of the strides.
struct ShapeHead {
  uint64_t storage_bytes;
  uint64_t item_bytes;  // 0 if it is unknown, or no whole number.
  int32_t dtype;        // c10::ScalarType.
  uint32_t rank;
};

inline constexpr size_t kMaxRecordBytes = 8192;

}  // namespace vramtrace::protocol
