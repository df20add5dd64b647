// Tells the user's own code from libraries by its path. The analyzer uses these rules to choose the
// line to blame, and the shim to choose which NVTX and ROCTX ranges to record.
#pragma once

#include <fnmatch.h>

#include "host/run_folder.h"
#include "host/text.h"

namespace vramtrace::protocol {

// Whether the path is in a folder where system packages, SDKs or Python packages are installed.
inline bool IsInstalled(Text path) {
  return StartsWithAny(path, {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/include/",
                              "/usr/local/include/", "/usr/local/cuda/", "/usr/local/cuda-",
                              "/opt/rocm/", "/opt/rocm-", "/opt/nvidia/"}) ||
         StartsWithAny(path, {"/System/Library/", "/Library/Developer/", "/Applications/Xcode",
                              "/opt/homebrew/", "/usr/local/Cellar/"}) ||
         HasAny(path, {"/site-packages/", "/dist-packages/", "/lib/python3.", "/lib64/python3."});
}

// Whether the module is a known runtime or framework, wherever it is installed.
inline bool IsVendorLibrary(Text module) {
  return StartsWithAny(
      BaseName(module),
      {"libcuda.",      "libcudart.",    "libcudart-",       "libcublas",     "libcudnn",
       "libcufft",      "libcurand",     "libcusolver",      "libcusparse",   "libnccl",
       "libamdhip64",   "libc10.",       "libc10_",          "libtorch.",     "libtorch_cpu.",
       "libtorch_cuda", "libtorch_hip.", "libtorch_python.", "libc.so",       "libstdc++",
       "libgomp",       "libffi",        "ld-linux",         "libobjc.",      "libmlx.",
       "libMetal.",     "libnvinfer",    "libnvshmem",       "librccl",       "librocblas",
       "libhipblas",    "librocfft",     "libMIOpen",        "libnvToolsExt", "libggml",
       "libllama",      "libmtmd",       "libwhisper",       "libtensorflow"});
}

// Whether one pattern of --mine claims `path` as the user's code. The pattern is a shell wildcard
// that may match any part of the path.
inline bool PatternClaims(Text pattern, const char* path) {
  PathBuffer glob{};
  return FormatPath(glob, "*%.*s*", static_cast<int>(pattern.size()), pattern.data()) &&
         fnmatch(glob.data(), path, 0) == 0;
}

}  // namespace vramtrace::protocol
