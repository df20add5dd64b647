#include "stacks/unwinder.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

#include "base/slow_lock.h"
#include "base/system.h"
#include "loader/elf_module.h"
#include "loader/real_function.h"

// libunwind's names are macros for the real symbols.
#define VRAMTRACE_QUOTE(name) #name
#define VRAMTRACE_SYMBOL(name) VRAMTRACE_QUOTE(name)

namespace vramtrace::shim {
namespace {

struct Libunwind {
  decltype(&unw_tdep_getcontext) get_context;
  decltype(&unw_init_local) init;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_register;
  decltype(&unw_get_save_loc) get_save_location;
  decltype(&unw_flush_cache) flush_cache;
  unw_addr_space_t* address_space;
};

enum class State { kUntried, kLoaded, kMissing };

constinit std::atomic<State> g_state = State::kUntried;
Libunwind g_libunwind;

// To test whether an address is readable, libunwind keeps a pipe and writes the byte to it. If the
// program closes that pipe and opens a file, the byte lands in the file. So its imports are pointed
// at stand-ins that hand out a number that is no descriptor, and probe without one.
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
  // The kernel reads the signal set before it rejects the invalid request. Null means "no set".
  const uintptr_t word = reinterpret_cast<uintptr_t>(data) & ~uintptr_t{7};
  if (word != 0 && syscall(SYS_rt_sigprocmask, -1, word, nullptr, 8) != 0 && errno == EINVAL) {
    return static_cast<ssize_t>(size);
  }
  errno = EFAULT;
  return -1;
}

int64_t GuardedSyscall(int64_t number, int64_t a, int64_t b, int64_t c, int64_t d, int64_t e,
                       int64_t f) {
  if (number != SYS_write) return syscall(number, a, b, c, d, e, f);
  return GuardedWrite(static_cast<int>(a), reinterpret_cast<void*>(b), static_cast<size_t>(c));
}

void* StandInFor(const char* name) {
  if (SameText(name, "pipe2") || SameText(name, "pipe")) return reinterpret_cast<void*>(FakePipe);
  if (SameText(name, "read")) return reinterpret_cast<void*>(GuardedRead);
  if (SameText(name, "write")) return reinterpret_cast<void*>(GuardedWrite);
  if (SameText(name, "syscall")) return reinterpret_cast<void*>(GuardedSyscall);
  return nullptr;
}

bool Tame(const ElfModule& library) {
  const auto page_bytes = static_cast<uintptr_t>(getpagesize());
  bool tamed = true;
  library.tables().ForEachImport([&](const char* name, void** slot) {
    void* stand_in = StandInFor(name);
    if (stand_in == nullptr) return;
    auto* page = reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(slot) & ~(page_bytes - 1));
    if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) {
      tamed = false;
      return;
    }
    *slot = stand_in;
    if (library.InSegment(PT_GNU_RELRO, page + page_bytes - 1))
      mprotect(page, page_bytes, PROT_READ);
  });
  return tamed;
}

bool Bind(void* library, Libunwind& functions) {
  const auto find = [library]<typename Pointer>(Pointer& pointer, const char* name) {
    pointer = reinterpret_cast<Pointer>(g_real_dlsym.get()(library, name));
    return pointer != nullptr;
  };
  return find(functions.get_context, VRAMTRACE_SYMBOL(unw_tdep_getcontext)) &&
         find(functions.init, VRAMTRACE_SYMBOL(unw_init_local)) &&
         find(functions.step, VRAMTRACE_SYMBOL(unw_step)) &&
         find(functions.get_register, VRAMTRACE_SYMBOL(unw_get_reg)) &&
         find(functions.get_save_location, VRAMTRACE_SYMBOL(unw_get_save_loc)) &&
         find(functions.flush_cache, VRAMTRACE_SYMBOL(unw_flush_cache)) &&
         find(functions.address_space, VRAMTRACE_SYMBOL(unw_local_addr_space));
}

// What libunwind knows of one frame.
struct Registers {
  explicit Registers(unw_cursor_t& cursor) {
    g_libunwind.get_register(&cursor, UNW_REG_IP, &ip);
    g_libunwind.get_register(&cursor, UNW_REG_SP, &sp);
    g_libunwind.get_register(&cursor, UNW_X86_64_RBP, &fp);
    unw_save_loc_t location{};
    g_libunwind.get_save_location(&cursor, UNW_X86_64_RBP, &location);
    if (location.type == UNW_SLT_MEMORY) fp_saved_at = location.u.addr;
  }

  unw_word_t ip = 0;
  unw_word_t sp = 0;
  unw_word_t fp = 0;
  unw_word_t fp_saved_at = 0;
};

// Adds the words that lead from `frame` to `caller`. False if it is not an ordinary call.
bool AddWords(uintptr_t anchor, const Registers& frame, const Registers& caller, Unwound& result) {
  const auto word_at = [](uintptr_t address) {
    return reinterpret_cast<const uintptr_t*>(address);
  };
  const auto add = [&](uintptr_t address) {
    result.words[result.word_count++] = {word_at(address), *word_at(address)};
  };
  constexpr uintptr_t kWord = sizeof(uintptr_t);
  if (caller.sp <= frame.sp || *word_at(caller.sp - kWord) != caller.ip) return false;

  // With alloca, a frame's size varies, and stale return addresses can survive inside it. Its frame
  // pointer tells the sizes apart.
  if (frame.fp >= frame.sp && frame.fp < caller.sp && frame.sp > anchor) {
    if (frame.fp_saved_at < anchor) return false;
    add(frame.fp_saved_at);
    // A frame that realigns the stack keeps its caller's stack pointer among its saved registers.
    constexpr uintptr_t kSavedRegisters = 6;
    for (uintptr_t i = 1; caller.sp != frame.fp + 2 * kWord && i <= kSavedRegisters; ++i) {
      const uintptr_t address = frame.fp - i * kWord;
      if (address >= frame.sp && *word_at(address) == caller.sp) {
        add(address);
        break;
      }
    }
  }
  add(caller.sp - kWord);
  return true;
}

}  // namespace

bool LoadUnwinder() {
  if (const State state = g_state.load(std::memory_order_acquire); state != State::kUntried) {
    return state == State::kLoaded;
  }
  const KeepErrno keep_errno;
  Libunwind functions{};
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  bool usable = library != nullptr && Bind(library, functions);
  if (!usable) dlerror();

  const SlowLock lock;
  if (g_state == State::kUntried) {
    if (usable) {
      VisitModuleAt(reinterpret_cast<void*>(functions.step),
                    [&](const ElfModule& module) { usable = Tame(module); });
    }
    g_libunwind = functions;
    g_state = usable ? State::kLoaded : State::kMissing;
  }
  return g_state == State::kLoaded;
}

void Unwind(const void* anchor, Unwound& result) {
  static unw_context_t context;
  static unw_cursor_t cursor;
  static uint64_t unloads_seen = 0;
  if (unloads_seen != g_unload_count) {
    unloads_seen = g_unload_count;
    g_libunwind.flush_cache(*g_libunwind.address_space, 0, 0);
  }

  result.depth = 0;
  result.word_count = 0;
  if (g_libunwind.get_context(&context) != 0 || g_libunwind.init(&cursor, &context) != 0) return;
  const auto anchor_address = reinterpret_cast<uintptr_t>(anchor);
  bool ordinary = true;
  Registers frame(cursor);
  while (result.depth < kMaxNativeFrames && g_libunwind.step(&cursor) > 0) {
    const Registers caller(cursor);
    if (caller.ip == 0) break;
    if (caller.sp > anchor_address || result.depth > 0) {
      ordinary = ordinary && AddWords(anchor_address, frame, caller, result);
      result.addresses[result.depth++] = caller.ip - 1;
    }
    frame = caller;
  }
  if (!ordinary) result.word_count = 0;
}

}  // namespace vramtrace::shim
