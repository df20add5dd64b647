// Linked into a sanitized vramtrace, so that its findings go to files that the tests read. A
// collector that the shim starts has /dev/null for stderr and does not inherit ASAN_OPTIONS.

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizers' runtimes look for these names.
extern "C" const char* __asan_default_options() { return "log_path='" LOG_PATH "'"; }
extern "C" const char* __tsan_default_options() { return "log_path='" LOG_PATH "'"; }
extern "C" const char* __ubsan_default_options() { return "log_path='" LOG_PATH "'"; }
// NOLINTEND(bugprone-reserved-identifier)
