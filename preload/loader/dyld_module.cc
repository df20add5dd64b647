#include "loader/dyld_module.h"

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <mach-o/loader.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/slow_lock.h"
#include "base/system.h"
#include "loader/real_function.h"

// The shim's own Mach-O header. The linker defines this symbol in every library.
extern "C" [[gnu::visibility("hidden")]] const mach_header_64 kShimHeader asm("__mh_dylib_header");

namespace vramtrace::shim {
namespace {

// A program with PyTorch has about 1,500 images. If this table fills up, frames in further images
// are shown as generated code.
constinit std::array<DyldModule, 8192> g_modules;
size_t g_count = 0;

DyldModule* Find(const void* address) {
  DyldModule* end = g_modules.data() + g_count;
  DyldModule* found = std::find_if(g_modules.data(), end, [address](const DyldModule& module) {
    return module.Contains(address);
  });
  return found != end ? found : nullptr;
}

void OnAdded(const mach_header* header, intptr_t slide) {
  const KeepErrno keep_errno;
  Dl_info info{};
  if (dladdr(header, &info) == 0) return;
  const SlowLock lock;
  if (g_count < g_modules.size() && Find(header) == nullptr) {
    g_modules[g_count++] = DyldModule(header, slide, info.dli_fname);
  }
}

void OnRemoved(const mach_header* header, intptr_t /*slide*/) {
  const SlowLock lock;
  if (DyldModule* module = Find(header)) *module = g_modules[--g_count];
  g_unload_count.fetch_add(1, std::memory_order_release);
}

}  // namespace

DyldModule::DyldModule(const void* header, intptr_t slide, const char* path)
    : header_(reinterpret_cast<uintptr_t>(header)),
      slide_(static_cast<uintptr_t>(slide)),
      path_(path) {
  const auto* image = static_cast<const mach_header_64*>(header);
  const auto* next = reinterpret_cast<const std::byte*>(image + 1);
  for (uint32_t i = 0; i < image->ncmds; ++i) {
    const auto* command = reinterpret_cast<const load_command*>(next);
    if (command->cmd == LC_UUID) {
      uuid_ = std::as_bytes(std::span(reinterpret_cast<const uuid_command*>(next)->uuid));
    } else if (command->cmd == LC_SEGMENT_64) {
      const auto* segment = reinterpret_cast<const segment_command_64*>(next);
      if (SameText(segment->segname, SEG_TEXT)) text_bytes_ = segment->vmsize;
    }
    next += command->cmdsize;
  }
}

// Threads that get here at the same time each register the callbacks, which is harmless. Making one
// wait for another could deadlock, since the waiting thread may hold dyld's lock.
void WatchModules() {
  static constinit std::atomic<bool> watching = false;
  if (watching.load(std::memory_order_acquire)) return;
  _dyld_register_func_for_remove_image(OnRemoved);
  _dyld_register_func_for_add_image(OnAdded);
  watching.store(true, std::memory_order_release);
}

const DyldModule* ModuleAt(const void* address) { return Find(address); }

bool InShim(const void* address) { return DyldModule(&kShimHeader, 0, nullptr).Contains(address); }

}  // namespace vramtrace::shim
