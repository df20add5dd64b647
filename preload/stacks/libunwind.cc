#include "stacks/libunwind.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>

#include "base/readable.h"
#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "base/system.h"
#include "host/mapped_path.h"
#include "loader/elf_module.h"
#include "loader/forked_loader.h"
#include "loader/module_list.h"
#include "loader/real_function.h"

// libunwind's names are macros for the real symbols.
#define VRAMTRACE_QUOTE(name) #name
#define VRAMTRACE_SYMBOL(name) VRAMTRACE_QUOTE(name)

namespace vramtrace::shim {
namespace {

enum class State { kUntried, kLoaded, kMissing };

constinit std::atomic<State> g_state = State::kUntried;
Libunwind g_libunwind;

// To test whether an address is readable, libunwind keeps a pipe open and writes the byte at that
// address to it. If the program closes the pipe and opens a file, the byte lands in the file. So
// libunwind's imports are redirected to the functions below. They hand out a number that is no
// descriptor, and do the test without one.
constexpr int kNoDescriptor = INT_MAX - 1;

int FakePipe(int* ends, int /*flags*/) {
  ends[0] = ends[1] = kNoDescriptor;
  return 0;
}

ssize_t GuardedRead(int descriptor, void* data, size_t size) {
  if (descriptor != kNoDescriptor) return read(descriptor, data, size);
  errno = EAGAIN;
  return -1;
}

ssize_t GuardedWrite(int descriptor, const void* data, size_t size) {
  if (descriptor != kNoDescriptor) return write(descriptor, data, size);
  if (IsReadable(reinterpret_cast<uintptr_t>(data))) return static_cast<ssize_t>(size);
  errno = EFAULT;
  return -1;
}

int64_t GuardedSyscall(int64_t number, int64_t a, int64_t b, int64_t c, int64_t d, int64_t e,
                       int64_t f) {
  if (number != SYS_write) return syscall(number, a, b, c, d, e, f);
  return GuardedWrite(static_cast<int>(a), reinterpret_cast<void*>(b), static_cast<size_t>(c));
}

// libunwind blocks signals around each step, with two system calls that take most of its time. On
// the side stack they are blocked already.
int GuardedSignalMask(int how, const sigset_t* mask, sigset_t* earlier) {
  if (InSideStack(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)))) return 0;
  return sigprocmask(how, mask, earlier);
}

void* ReplacementFor(const char* name) {
  if (SameText(name, "pipe2") || SameText(name, "pipe")) return reinterpret_cast<void*>(FakePipe);
  if (SameText(name, "read")) return reinterpret_cast<void*>(GuardedRead);
  if (SameText(name, "write")) return reinterpret_cast<void*>(GuardedWrite);
  if (SameText(name, "syscall")) return reinterpret_cast<void*>(GuardedSyscall);
  if (SameText(name, "sigprocmask")) return reinterpret_cast<void*>(GuardedSignalMask);
  if (SameText(name, "dl_iterate_phdr")) return reinterpret_cast<void*>(IterateModules);
  return nullptr;
}

bool RedirectImports(const ElfModule& library) {
  bool redirected = true;
  library.tables().ForEachImport([&](const Import& import) {
    void* replacement = ReplacementFor(import.name);
    if (replacement != nullptr && !library.Repoint(import.slot, replacement)) redirected = false;
  });
  return redirected;
}

bool Bind(void* library, Libunwind& functions) {
  const auto find = [library]<typename Pointer>(Pointer& pointer, const char* name) {
    pointer = reinterpret_cast<Pointer>(g_real_dlsym.get()(library, name));
    return pointer != nullptr;
  };
#ifdef __x86_64__
  if (!find(functions.get_context, VRAMTRACE_SYMBOL(unw_tdep_getcontext))) return false;
#endif
  return find(functions.init, VRAMTRACE_SYMBOL(unw_init_local)) &&
         find(functions.step, VRAMTRACE_SYMBOL(unw_step)) &&
         find(functions.get_register, VRAMTRACE_SYMBOL(unw_get_reg)) &&
         find(functions.get_save_location, VRAMTRACE_SYMBOL(unw_get_save_loc)) &&
         find(functions.is_signal_frame, VRAMTRACE_SYMBOL(unw_is_signal_frame)) &&
         find(functions.flush_cache, VRAMTRACE_SYMBOL(unw_flush_cache)) &&
         find(functions.address_space, VRAMTRACE_SYMBOL(unw_local_addr_space));
}

// A portable build ships its own libunwind. If the program has loaded one already, that one is
// used, since a second copy would bind to parts of the first.
void* OpenLibrary() {
  constexpr const char* kName = "libunwind.so.8";
  const bool program_has_one = AnyDefinition(VRAMTRACE_SYMBOL(unw_step)) != nullptr;
  void* library = program_has_one ? OpenPrivately(kName) : nullptr;
  protocol::PathBuffer shim{};
  protocol::PathBuffer ours{};
  if (library == nullptr && protocol::FindMappedPath(reinterpret_cast<uintptr_t>(&Bind), shim)) {
    *std::strrchr(shim.data(), '/') = '\0';
    if (protocol::FormatPath(ours, "%s/vramtrace/%s", shim.data(), kName) &&
        access(ours.data(), R_OK) == 0) {
      library = OpenPrivately(ours.data());
    }
  }
  return library != nullptr ? library : OpenPrivately(kName);
}

void Load() {
  const KeepErrno keep_errno;
  const CallbackPause pause;
  if (!pause) return;
  Libunwind functions{};
  void* library = OpenLibrary();
  bool usable = library != nullptr && Bind(library, functions);
  if (!usable) dlerror();

  const SlowLock lock;
  if (g_state != State::kUntried) return;
  if (usable) {
    VisitModuleAt(reinterpret_cast<void*>(functions.step),
                  [&](const ElfModule& module) { usable = RedirectImports(module); });
  }
  g_libunwind = functions;
  g_state = usable ? State::kLoaded : State::kMissing;
}

}  // namespace

const Libunwind* LoadLibunwind() {
  if (g_state.load(std::memory_order_acquire) == State::kUntried) OnSideStack(Load);
  return LoadedLibunwind();
}

const Libunwind* LoadedLibunwind() { return g_state == State::kLoaded ? &g_libunwind : nullptr; }

}  // namespace vramtrace::shim
