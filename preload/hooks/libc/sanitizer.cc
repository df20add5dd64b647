// AddressSanitizer stops a program that has any library preloaded ahead of it, for fear of a second
// malloc. The shim has none. The program's own ASAN_OPTIONS still apply on top of these.
#include "base/system.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier)
VRAMTRACE_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }
