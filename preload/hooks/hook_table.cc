#include "hooks/hook_table.h"

#include "recorder/recorder.h"

namespace vramtrace::shim {

const HookRow* FindHook(const char* symbol) {
  for (const auto table : {kCudaDriverHooks, kCudaRuntimeHooks, kHipHooks}) {
    for (const HookRow& row : table) {
      if (SameText(row.symbol, symbol)) return &row;
    }
  }
  return nullptr;
}

void NoteTooManyLibraries() {
  static constinit Notice notice;
  notice.Give("the program looked up one GPU function in too many libraries; some go untraced");
}

}  // namespace vramtrace::shim
