// The hooks that record the blocks which PyTorch's allocators hand out. Device allocators report
// each block to c10 under their mutex, whether or not a profiler runs. The CPU allocator reports
// only to a running profiler, so its own functions are hooked.
#include <atomic>
#include <cstring>
#include <utility>

#include "events/record_event.h"
#include "events/shape_hint.h"
#include "hooks/torch/abi.h"
#include "keepers/schedule.h"
#include "loader/elf_module.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::torch {
namespace {

using protocol::Action;
using protocol::Api;
using protocol::DeviceKind;

constexpr Device kHost{kCpu, 0};

// While PyTorch's profiler runs, each CPU block is also reported right after it is allocated. This
// keeps that report from being recorded as a second block.
constinit thread_local const void* t_last_cpu_block = nullptr;

// ROCm builds report their devices as CUDA's or as HIP's, depending on the release.
bool IsRocmBuild() {
  static constinit std::atomic<int> answer = -1;
  if (answer.load(std::memory_order_relaxed) < 0) {
    answer = FindModule([](const ElfModule& module) {
      return std::strstr(module.name(), "libc10_hip.") != nullptr;
    });
  }
  return answer.load(std::memory_order_relaxed) == 1;
}

[[gnu::always_inline]] inline void Record(Action action, Api api, Device device,
                                          const void* address, uint64_t bytes) {
  protocol::Event event{.address = reinterpret_cast<uintptr_t>(address),
                        .bytes = bytes,
                        .device_index = device.type == kCpu ? int16_t{0} : int16_t{device.index},
                        .action = action,
                        .api = api};
  if (device.type == kCuda) {
    event.device_kind = IsRocmBuild() ? DeviceKind::kHip : DeviceKind::kCuda;
  } else if (device.type == kHip) {
    event.device_kind = DeviceKind::kHip;
  } else if (device.type != kCpu) {
    static constinit Notice notice;
    notice.Give("tensors on PyTorch's device type %d are not traced", device.type);
    return;
  }
  if (action == Action::kAllocateFailed && device.type != kCpu)
    event.stream = FrameworkStream(device.index);
  if (action == Action::kAllocateFailed) {
    keepers::g_ran_out = keepers::t_has_failed = true;
  } else {
    keepers::g_live_blocks.fetch_add(action == Action::kFree ? -1 : 1, std::memory_order_relaxed);
  }
  ShapeHint* hint = action == Action::kFree ? nullptr : ShapeHint::OfThisThread();
  const ShapeView* shape = hint == nullptr ? nullptr : hint->Take(event.device_kind, bytes);
  // Only the native stack can tell a kernel's workspace from a tensor of unknown shape.
  const bool unexplained = shape == nullptr && action != Action::kFree && device.type != kCpu;
  RecordEvent(event, unexplained ? Stacks::kBoth : Stacks::kPythonIfAny,
              __builtin_return_address(0), {shape});
}

}  // namespace

VRAMTRACE_TORCH_HOOK(void, ReportUsage,
                     (void* address, int64_t bytes, size_t allocated, size_t reserved,
                      Device device),
                     "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE") {
  const Api api = device.type == kCpu ? Api::kTorchMapping : Api::kTorch;
  if (device.type != kCpu) keepers::g_gpu_bytes.store(allocated, std::memory_order_relaxed);
  if (bytes < 0) {
    Record(Action::kFree, api, device, address, 0);
  } else if (bytes > 0 && address != std::exchange(t_last_cpu_block, nullptr)) {
    Record(Action::kAllocate, api, device, address, static_cast<uint64_t>(bytes));
  }
  VRAMTRACE_REAL(ReportUsage)(address, bytes, allocated, reserved, device);
}

VRAMTRACE_TORCH_HOOK(void, ReportOutOfMemory,
                     (int64_t bytes, size_t allocated, size_t reserved, Device device),
                     "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE") {
  if (device.type != kCpu) {
    Record(Action::kAllocateFailed, Api::kTorch, device, nullptr, static_cast<uint64_t>(bytes));
  }
  VRAMTRACE_REAL(ReportOutOfMemory)(bytes, allocated, reserved, device);
}

VRAMTRACE_TORCH_HOOK(void, SetStream, (Stream stream),
                     "_ZN3c104cuda20setCurrentCUDAStreamENS0_10CUDAStreamE") {
  VRAMTRACE_REAL(SetStream)(stream);
  SetFrameworkStream(stream.device.index, stream.id);
}

VRAMTRACE_TORCH_HOOK(void*, AllocateCpu, (size_t bytes), "_ZN3c109alloc_cpuEm") {
  void* address = VRAMTRACE_REAL(AllocateCpu)(bytes);
  t_last_cpu_block = address;
  if (address != nullptr) Record(Action::kAllocate, Api::kTorch, kHost, address, bytes);
  return address;
}

VRAMTRACE_TORCH_HOOK(void, FreeCpu, (void* address), "_ZN3c108free_cpuEPv") {
  t_last_cpu_block = nullptr;
  if (address != nullptr) Record(Action::kFree, Api::kTorch, kHost, address, 0);
  VRAMTRACE_REAL(FreeCpu)(address);
}

VRAMTRACE_TORCH_HOOK(void, CpuOutOfMemory, (void* reporter, size_t bytes),
                     "_ZN3c1025ProfiledCPUMemoryReporter11OutOfMemoryEm") {
  Record(Action::kAllocateFailed, Api::kTorch, kHost, nullptr, bytes);
  VRAMTRACE_REAL(CpuOutOfMemory)(reporter, bytes);
}

}  // namespace vramtrace::shim::torch
