// Interposition on macOS. dyld binds every other image's references to `original`, and dlsym's
// answers for it, to `replacement`. It ignores the pair unless the original's library is loaded at
// launch, so the shim links that library.
#pragma once

#define VRAMTRACE_INTERPOSE(replacement, original)                     \
  [[gnu::used, gnu::section("__DATA,__interpose")]] constinit struct { \
    decltype(&(original)) ours;                                        \
    decltype(&(original)) theirs;                                      \
  } g_pair_for##original = {replacement, original}
