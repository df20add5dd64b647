// The test programs say on standard output what a correct trace of them holds.
#pragma once

#include <cstdio>

#include "expect.h"

#ifdef __APPLE__
#import <Metal/Metal.h>
#else
#include "metal.h"
#endif

// Prints that the calling line has allocated the resource, in the size that Metal gives for it.
inline id Made(id resource, const char* device = "metal:0", const char* file = __builtin_FILE(),
               int line = __builtin_LINE()) {
  Must(resource == nil ? 1 : 0, line);
  Expect(device, [resource allocatedSize], file, line);
  return resource;
}
