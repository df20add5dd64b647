// Observes operators as torch.profiler does. This reads PyTorch's own objects, so it first has
// PyTorch make one, and stands back unless that has the expected layout.
#include "hooks/torch/operators.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <string_view>

#include "base/system.h"
#include "loader/real_function.h"
#include "recorder/config.h"
#include "stacks/operator_stack.h"

namespace vramtrace::shim::torch {
namespace {

enum Scope : uint8_t { kFunction, kBackwardFunction, kScriptFunction };

// at::RecordFunction, with libstdc++'s C++11 ABI.
struct Record {
  std::array<std::byte, 24> head;
  std::array<uintptr_t, 8> callbacks;  // The start and end functions of the first four observers.
  uint64_t thread;
  Scope scope;
  std::array<std::byte, 79> contexts;
  std::array<char, 16> short_name;
  uint8_t has_schema;  // It is one of the dispatcher's operators.
  int64_t node_number;
  std::array<std::byte, 96> arguments;
  uint64_t forward_thread;
  std::array<std::byte, 16> handle_and_flag;
  int64_t debug_handle;
};

// Stands for a null std::unique_ptr. The destructor makes the ABI return it through a hidden
// pointer, as PyTorch expects.
struct NoContext {
  ~NoContext() {}  // NOLINT(modernize-use-equals-default)

  void* pointer = nullptr;
};

// at::RecordFunctionCallback, and zeros for what a later release may add to it.
struct Observer {
  NoContext (*start)(const Record&);
  void (*end)(const Record&, void* context);
  double share_observed = 1;
  std::array<bool, 104> scopes_and_needs = {true, true};
};

const char* (*g_name_of)(const Record&) = nullptr;

NoContext Start(const Record& record) {
  // A node is tracked by the engine's record around it, which also covers the summing of the node's
  // results. The node's own record only gives its id.
  constexpr std::string_view kEngine = "autograd::engine::evaluate_function: ";
  if (record.scope == kBackwardFunction) {
    IdentifyNode({record.forward_thread, record.node_number});
    return {};
  }
  const char* name = g_name_of(record);
  if (record.has_schema != 0) {
    BeginOperator(&record, name);
  } else if (std::strncmp(name, &kEngine.front(), kEngine.size()) == 0) {
    BeginNode(&record, name + kEngine.size());
  }
  if (record.node_number >= 0) NoteForwardCall({record.thread, record.node_number});
  return {};
}

void End(const Record& record, void* /*context*/) { EndRecord(&record); }

// The functions of PyTorch's profiler.
struct Profiler {
  bool Bind() {
    return LookUp(add, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") &&
           LookUp(remove, "_ZN2at14removeCallbackEm") &&
           LookUp(construct, "_ZN2at14RecordFunctionC1ENS_11RecordScopeE") &&
           LookUp(destroy, "_ZN2at14RecordFunctionD1Ev") &&
           LookUp(this_thread, "_ZN2at14RecordFunction15currentThreadIdEv") &&
           LookUp(g_name_of, "_ZNK2at14RecordFunction4nameEv");
  }

  // Whether a new record has what Start reads in its place, and lists our observer or not. It is
  // never started, so no observer is called.
  bool MakesKnownRecord(Scope scope, bool is_observed) const {
    struct alignas(64) {
      Record record;
      std::array<std::byte, 2048> room_to_grow;
    } memory;
    std::memset(&memory, 0xa5, sizeof(memory));
    Record& record = memory.record;
    construct(&record, scope);
    const std::array ours = {reinterpret_cast<uintptr_t>(Start), reinterpret_cast<uintptr_t>(End)};
    const bool is_known = record.thread == this_thread() && record.scope == scope &&
                          record.has_schema == 0 && record.node_number == -1 &&
                          record.forward_thread == 0 && record.debug_handle == -1 &&
                          g_name_of(record) == record.short_name.data() &&
                          std::ranges::search(record.callbacks, ours).empty() != is_observed;
    destroy(&record);
    return is_known;
  }

  bool Observe() const {
    if (!MakesKnownRecord(kBackwardFunction, false)) return false;
    const Observer observer{Start, End};
    const uint64_t handle = add(&observer, observer);
    const bool is_known = MakesKnownRecord(kFunction, true) &&
                          MakesKnownRecord(kBackwardFunction, true) &&
                          MakesKnownRecord(kScriptFunction, false);
    if (!is_known) remove(handle);
    return is_known;
  }

  // It takes only the observer. Some ABIs pass that on the stack, and others by its address.
  uint64_t (*add)(const Observer*, Observer);
  void (*remove)(uint64_t handle);
  void (*construct)(Record*, Scope);
  void (*destroy)(Record*);
  uint64_t (*this_thread)();
};

}  // namespace

void WatchOperatorsBefore(const char* symbol) {
  static constinit std::atomic<bool> done = false;
  if (!config().operators || !SameText(symbol, "PyInit__C")) return;
  // Other packages have a module of that name too.
  if (AnyDefinition("_ZTVN3c1010TensorImplE") == nullptr || done.exchange(true)) return;
  const KeepErrno keep_errno;
  Profiler profiler{};
  if (!profiler.Bind() || !profiler.Observe()) RefuseOperators();
}

}  // namespace vramtrace::shim::torch
