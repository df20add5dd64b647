// Observes operators as torch.profiler does. This reads PyTorch's own objects, so it is only for
// the releases whose layouts the tests check.
#include "hooks/torch/operators.h"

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

enum Scope : uint8_t { kFunction, kBackwardFunction };

// at::RecordFunction, with libstdc++'s C++11 ABI.
struct Record {
  std::array<std::byte, 88> callbacks;
  uint64_t thread;
  Scope scope;
  std::array<std::byte, 95> contexts_and_name;
  bool has_schema;  // It is one of the dispatcher's operators.
  int64_t node_number;
  std::array<std::byte, 96> arguments;
  uint64_t forward_thread;
};

// Stands for a null std::unique_ptr. The destructor makes the ABI return it through a hidden
// pointer, as PyTorch expects.
struct NoContext {
  ~NoContext() {}  // NOLINT(modernize-use-equals-default)

  void* pointer = nullptr;
};

// at::RecordFunctionCallback.
struct Observer {
  NoContext (*start)(const Record&);
  void (*end)(const Record&, void* context);
  double share_observed = 1;
  std::array<bool, 16> scopes_and_needs = {true, true};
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
  if (record.has_schema) {
    BeginOperator(&record, name);
  } else if (std::strncmp(name, &kEngine.front(), kEngine.size()) == 0) {
    BeginNode(&record, name + kEngine.size());
  }
  if (record.node_number >= 0) NoteForwardCall({record.thread, record.node_number});
  return {};
}

void End(const Record& record, void* /*context*/) { EndRecord(&record); }

template <typename Function>
Function* Find(const char* symbol) {
  return reinterpret_cast<Function*>(AnyDefinition(symbol));
}

bool IsKnownRelease() {
  auto* version = Find<uint64_t()>("aoti_torch_abi_version");
  if (version == nullptr || AnyDefinition("_ZN2at11show_configB5cxx11Ev") == nullptr) return false;
  const uint64_t major_and_minor = version() >> 48;
  return major_and_minor == (2 << 8 | 7) || major_and_minor == (2 << 8 | 16);
}

}  // namespace

void WatchOperatorsBefore(const char* symbol) {
  static constinit std::atomic<bool> done = false;
  if (!config().operators || !SameText(symbol, "PyInit__C")) return;
  // Other packages have a module of that name too.
  auto* add = Find<uint64_t(Observer)>("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
  if (add == nullptr || done.exchange(true)) return;
  g_name_of = Find<const char*(const Record&)>("_ZNK2at14RecordFunction4nameEv");
  if (g_name_of == nullptr || !IsKnownRelease()) return RefuseOperators();
  const KeepErrno keep_errno;
  add({Start, End});
}

}  // namespace vramtrace::shim::torch
