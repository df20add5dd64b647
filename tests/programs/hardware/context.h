// What the programs of the hardware check share.
#pragma once

#include <cuda.h>

#include "keeps.h"

// The exit status of a program that this GPU cannot run. Its last line gives the reason.
inline constexpr int kCannotTell = 77;

inline void UseFirstDevice() {
  CUcontext context = nullptr;
  Must(cuInit(0));
  Must(cuDevicePrimaryCtxRetain(&context, 0));
  Must(cuCtxSetCurrent(context));
}
