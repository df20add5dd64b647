#include "stacks/python_runtime.h"

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "loader/real_function.h"

namespace vramtrace::shim {
namespace {

PythonRuntime g_runtime;
constinit std::atomic<bool> g_found = false;
constinit std::atomic<uint64_t> g_searched_at = 0;  // 1 + g_unload_count, or 0 to search again.

const PythonLayout* LayoutFor(const char* version, bool is_free_threaded) {
  if (std::strncmp(version, "3.", 2) != 0) return nullptr;
  const int64_t minor = std::strtoll(version + 2, nullptr, 10);
  for (const PythonLayout& layout : kPythonLayouts) {
    if (layout.minor_version == minor && layout.is_free_threaded == is_free_threaded)
      return &layout;
  }
  return nullptr;
}

struct Candidate {
  PythonRuntime runtime;
  const char* (*get_version)();
  bool is_free_threaded;
  bool traces_references;
};

bool Search(Candidate& candidate) {
  PythonRuntime& runtime = candidate.runtime;
  if (!LookUp(runtime.code_type, "PyCode_Type") ||
      !LookUp(candidate.get_version, "Py_GetVersion") ||
      !LookUp(runtime.this_thread_state, "PyGILState_GetThisThreadState") ||
      !LookUp(runtime.main_interpreter, "PyInterpreterState_Main") ||
      !(LookUp(runtime.is_finalizing, "Py_IsFinalizing") ||
        LookUp(runtime.is_finalizing, "_Py_IsFinalizing"))) {
    return false;
  }
  LookUp(runtime.state, "_PyRuntime");
  // Each of these exists only in such a build, whose objects differ.
  candidate.is_free_threaded = AnyDefinition("_Py_DecRefShared") != nullptr;
  candidate.traces_references = AnyDefinition("PyModule_Create2TraceRefs") != nullptr;
  return true;
}

[[gnu::noinline]] void SearchAgain(uint64_t now) {
  Candidate candidate{};
  const bool found = Search(candidate);
  const SlowLock lock;
  if (g_found && g_searched_at == now) return;
  // Other threads may be reading g_runtime, so it is only written when the interpreter is a
  // different one.
  if (found && (!g_found || candidate.runtime.code_type != g_runtime.code_type)) {
    g_runtime = candidate.runtime;
    g_runtime.version = candidate.get_version();
    g_runtime.layout = candidate.traces_references
                           ? nullptr
                           : LayoutFor(g_runtime.version, candidate.is_free_threaded);
  }
  g_found = found;
  g_searched_at.store(now, std::memory_order_release);
}

}  // namespace

const PythonRuntime* FindPython() {
  const uint64_t now = g_unload_count.load(std::memory_order_relaxed) + 1;
  if (g_searched_at.load(std::memory_order_acquire) != now)
    OnSideStack([now] { SearchAgain(now); });
  return g_found.load(std::memory_order_acquire) ? &g_runtime : nullptr;
}

void LookForPythonAgain() {
  if (!g_found) g_searched_at = 0;
}

}  // namespace vramtrace::shim
