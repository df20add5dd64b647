#include "random/calls.h"

#include <dlfcn.h>

#include <cinttypes>
#include <cstdio>
#include <utility>

#include "expect.h"
#include "inspection.h"
#include "random/actions.h"

namespace {

bool g_show_steps = false;
size_t g_steps = 0;
thread_local Handle t_stream = nullptr;

void* Library() {
#ifdef HIP
  static void* library =
      dlopen(SIMGPU_ROCM == 5 ? "libamdhip64.so.5" : "libamdhip64.so.6", RTLD_NOW);
#else
  static void* library = dlopen("libcuda.so.1", RTLD_NOW);
#endif
  return library;
}

// Allocates in relaxed capture mode, so that a stream capture cannot forbid the marker.
void MakeMarker() {
  auto mode = API(StreamCaptureModeRelaxed);
  Must(API(ThreadExchangeStreamCaptureMode)(&mode));
#ifdef HIP
  void* address = nullptr;
  const int status = hipMalloc(&address, kMoreThanAnyGpuHas + g_steps);
#else
  CUdeviceptr address = 0;
  const int status = cuMemAlloc_v2(&address, kMoreThanAnyGpuHas + g_steps);
#endif
  Must(status == 0 ? 1 : 0);
  Must(API(ThreadExchangeStreamCaptureMode)(&mode));
}

#ifdef HIP

void* LookUp(const Export& function, const char** route) {
#if SIMGPU_ROCM >= 6
  if (OneIn(2)) {
    void* found = nullptr;
    Must(hipGetProcAddress(function.symbol, &found, 603, 0, nullptr));
    *route = "hipGetProcAddress";
    return found;
  }
#endif
  *route = "dlsym";
  return dlsym(Library(), function.symbol);
}

#else

void* LookUp(const Export& function, const char** route) {
  int driver_version = 0;
  Must(cuDriverGetVersion(&driver_version));
  const int version = function.newest ? AnyOf({function.since, driver_version}) : function.since;
  const unsigned flags = function.twin ? size_t{cudaEnablePerThreadDefaultStream} : Below(2);
  // The twins of the runtime's own resolvers take the default flags to mean twins.
  const bool by_twin = function.twin && OneIn(2);
  void* found = nullptr;
  switch (Below(function.newest ? 5 : 4)) {
    case 0:
      *route = "dlsym";
      return dlsym(Library(), function.symbol);
    case 1:
      *route = "cuGetProcAddress";
      Must(cuGetProcAddress(function.name, &found, version, flags));
      return found;
    case 2:
      *route = "cuGetProcAddress_v2";
      Must(cuGetProcAddress_v2(function.name, &found, version, flags, nullptr));
      return found;
    case 3:
      *route =
          by_twin ? "cudaGetDriverEntryPointByVersion_ptsz" : "cudaGetDriverEntryPointByVersion";
      Must(by_twin
               ? cudaGetDriverEntryPointByVersion_ptsz(function.name, &found, version, 0, nullptr)
               : cudaGetDriverEntryPointByVersion(function.name, &found, version, flags, nullptr));
      return found;
    default:
      *route = by_twin ? "cudaGetDriverEntryPoint_ptsz" : "cudaGetDriverEntryPoint";
      Must(by_twin ? cudaGetDriverEntryPoint_ptsz(function.name, &found, 0, nullptr)
                   : cudaGetDriverEntryPoint(function.name, &found, flags, nullptr));
      return found;
  }
}

#endif

}  // namespace

int OneOf(std::initializer_list<Way> ways) {
  std::vector<Way> present;
  for (const Way& way : ways) {
    if (way) present.push_back(way);
  }
  constexpr int kNotSupported = 801;
  return present.empty() ? kNotSupported : AnyOf(present)();
}

void ShowSteps(bool on) { g_show_steps = on; }

int Step(const char* function, const char* route, int status) {
  const auto stream = reinterpret_cast<uintptr_t>(std::exchange(t_stream, nullptr));
  if (!g_show_steps) return status;
  std::printf("%zu %s %s %d %" PRIuPTR " %zu %zu", ++g_steps, function, route, status, stream,
              INSPECT(simgpu_pinned_bytes)(), INSPECT(simgpu_managed_bytes)());
  for (int device = 0; device < kDevices; ++device) {
    std::printf(" %zu %zu", INSPECT(simgpu_device_bytes)(device),
                INSPECT(simgpu_imported_bytes)(device));
  }
  std::printf("\n");
  MakeMarker();
  return status;
}

Handle On(Handle stream) { return t_stream = stream; }

void* Inspector(const char* name) { return dlsym(Library(), name); }

void* Find(const Export& function, void* linked, const char** route) {
  *route = "linked";
  // CUDA's runtime may be static, so it is always linked.
  if ((!kIsHip && function.since == 0) || OneIn(4)) return linked;
  void* found = LookUp(function, route);
  Must(found != nullptr ? 0 : 1);
  return found;
}
