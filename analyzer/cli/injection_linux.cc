#include "cli/injection.h"

namespace vramtrace {

const char* ShimFileName() { return "libvramtrace.so"; }

Injection Inject(const Path& shim, const Path& /*run*/, const std::vector<std::string>& command) {
  Injection injection{command, {}};
  // LD_PRELOAD splits on spaces, and LD_LIBRARY_PATH does not.
  if (shim.native().find(' ') == std::string::npos) {
    injection.Prepend("LD_PRELOAD", shim);
  } else {
    injection.Prepend("LD_PRELOAD", shim.filename());
    injection.Prepend("LD_LIBRARY_PATH", shim.parent_path());
  }
  return injection;
}

void CheckInjection(const Path& /*run*/, const Injection& /*injection*/) {}

}  // namespace vramtrace
