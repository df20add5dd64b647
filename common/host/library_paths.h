// Which files are libraries that the user installed, and did not write.
#pragma once

#include "host/text.h"

namespace vramtrace::protocol {

inline bool IsInstalled(Text path) {
  return StartsWithAny(path, {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/include/",
                              "/usr/local/include/", "/usr/local/cuda/", "/usr/local/cuda-",
                              "/opt/rocm/", "/opt/rocm-", "/opt/nvidia/"}) ||
         StartsWithAny(path, {"/System/Library/", "/Library/Developer/", "/Applications/Xcode",
                              "/opt/homebrew/", "/usr/local/Cellar/"}) ||
         HasAny(path, {"/site-packages/", "/dist-packages/", "/lib/python3.", "/lib64/python3."});
}

inline bool IsVendorLibrary(Text module) {
  return StartsWithAny(
      BaseName(module),
      {"libcuda.",      "libcudart.",    "libcudart-",       "libcublas",    "libcudnn",
       "libcufft",      "libcurand",     "libcusolver",      "libcusparse",  "libnccl",
       "libamdhip64",   "libc10.",       "libc10_",          "libtorch.",    "libtorch_cpu.",
       "libtorch_cuda", "libtorch_hip.", "libtorch_python.", "libc.so",      "libstdc++",
       "libgomp",       "libffi",        "ld-linux",         "libobjc.",     "libmlx.",
       "libMetal.",     "libnvinfer",    "libnvshmem",       "librccl",      "librocblas",
       "libhipblas",    "librocfft",     "libMIOpen",        "libnvToolsExt"});
}

}  // namespace vramtrace::protocol
