/* Lets a program name its moments and regions in vramtrace, and an allocator show its blocks as
 * PyTorch's tensors are shown.
 *
 * Include it from C or C++. There is nothing to link, except -ldl before glibc 2.34. When the
 * program is not being traced, each function does nothing. All may be called from any thread, and
 * keep errno.
 *
 *   vramtrace_mark("loaded");                            vramtrace live --at loaded
 *   vramtrace_region_begin("solve");                     start, end and peak, in the summary
 *   vramtrace_region_end();
 *
 *   vramtrace_segment_begin();
 *   cudaMalloc(&arena, 1 << 30);                         reserved, but not in use
 *   vramtrace_segment_end();
 *   vramtrace_pool_alloc("arena", "cuda:0", block, size);   in use
 *   vramtrace_pool_free("arena", block);
 */
#ifndef VRAMTRACE_H_
#define VRAMTRACE_H_

/* This is C. */
/* NOLINTBEGIN(bugprone-dynamic-*,bugprone-macro-*,modernize-*,google-readability-casting) */
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

/* What a pool's block holds. Leave zero whatever is not known. Nothing need outlive the call. */
struct vramtrace_tensor { /* NOLINT(readability-identifier-naming) */
  const int64_t* sizes;   /* Outermost first. */
  size_t rank;
  const char* dtype;    /* Any name, such as "float32" or "q8_0". */
  size_t element_bytes; /* 0 if it is no whole number. */
  const char* name;     /* In "layers.0.weight", what comes before each dot is a module. */
  const char* category; /* "weights", "gradients", "optimizer_state", "activations", "kv_cache",
                           "communication", "temporaries", "workspace" or "other". */
};

/* What the shim exports as "vramtrace_hooks". Members are only ever added, at the end. */
struct vramtrace_hook_table { /* NOLINT(readability-identifier-naming) */
  size_t size;
  void (*pool_alloc)(const char* pool, const char* device, const void* address, size_t bytes);
  void (*pool_free)(const char* pool, const void* address);
  void (*pool_failed)(const char* pool, const char* device, size_t bytes);
  void (*segment_begin)(void);
  void (*segment_end)(void);
  void (*mark)(const char* name);
  void (*region_begin)(const char* name);
  void (*region_end)(void);
  void (*pool_alloc_tensor)(const char* pool, const char* device, const void* address, size_t bytes,
                            const struct vramtrace_tensor* tensor);
};

static __inline__ const struct vramtrace_hook_table* vramtrace_find_hooks(void) {
  static const struct vramtrace_hook_table absent = {0,    NULL, NULL, NULL, NULL,
                                                     NULL, NULL, NULL, NULL, NULL};
  static const struct vramtrace_hook_table* found;
  const struct vramtrace_hook_table* hooks = __atomic_load_n(&found, __ATOMIC_ACQUIRE);
  if (!hooks) {
    const int error = errno;
#ifdef RTLD_DEFAULT
    hooks = (const struct vramtrace_hook_table*)dlsym(RTLD_DEFAULT, "vramtrace_hooks");
#else
    hooks = (const struct vramtrace_hook_table*)dlsym(NULL, "vramtrace_hooks");
#endif
    if (!hooks) {
      dlerror();
      hooks = &absent;
    }
    __atomic_store_n(&found, hooks, __ATOMIC_RELEASE);
    errno = error;
  }
  return hooks;
}

/* Non-zero if the program is being traced. */
static __inline__ int vramtrace_is_active(void) { return vramtrace_find_hooks()->size != 0; }

/* Inlined, and never a tail call, so that the function that reports is always on the stack. */
#define VRAMTRACE_INLINE static __inline__ __attribute__((always_inline))
#define VRAMTRACE_CALL(function, arguments)                                                     \
  const struct vramtrace_hook_table* hooks = vramtrace_find_hooks();                            \
  if (hooks->size > offsetof(struct vramtrace_hook_table, function)) hooks->function arguments; \
  __asm__ __volatile__("")

/* Names this moment. The first 256 bytes of a name count, and it need not outlive the call. */
VRAMTRACE_INLINE void vramtrace_mark(const char* name) { VRAMTRACE_CALL(mark, (name)); }

/* Regions nest. An end belongs to the innermost region that its thread has begun. */
VRAMTRACE_INLINE void vramtrace_region_begin(const char* name) {
  VRAMTRACE_CALL(region_begin, (name));
}

VRAMTRACE_INLINE void vramtrace_region_end(void) { VRAMTRACE_CALL(region_end, ()); }

/* Call this in the function that hands a block out; the block counts for the line that called that
 * function. `pool` names the allocator; its first 128 bytes count.
 * `device` is "cuda:N", "hip:N", "metal:N", "pinned", "managed" or "cpu". */
VRAMTRACE_INLINE void vramtrace_pool_alloc(const char* pool, const char* device,
                                           const void* address, size_t bytes) {
  VRAMTRACE_CALL(pool_alloc, (pool, device, address, bytes));
}

/* The same, for a block that holds a tensor. */
VRAMTRACE_INLINE void vramtrace_pool_alloc_tensor(const char* pool, const char* device,
                                                  const void* address, size_t bytes,
                                                  const struct vramtrace_tensor* tensor) {
  if (vramtrace_find_hooks()->size > offsetof(struct vramtrace_hook_table, pool_alloc_tensor)) {
    VRAMTRACE_CALL(pool_alloc_tensor, (pool, device, address, bytes, tensor));
  } else {
    vramtrace_pool_alloc(pool, device, address, bytes);
  }
}

/* Call this before the block can be handed out again. Freeing a segment ends its blocks too. */
VRAMTRACE_INLINE void vramtrace_pool_free(const char* pool, const void* address) {
  VRAMTRACE_CALL(pool_free, (pool, address));
}

/* The pool could not serve a request. */
VRAMTRACE_INLINE void vramtrace_pool_failed(const char* pool, const char* device, size_t bytes) {
  VRAMTRACE_CALL(pool_failed, (pool, device, bytes));
}

/* What the calling thread allocates between these two is a segment: memory to carve blocks from.
 * Pairs may nest. Without them, such memory counts as in use until a block inside it is reported.
 */
VRAMTRACE_INLINE void vramtrace_segment_begin(void) { VRAMTRACE_CALL(segment_begin, ()); }

VRAMTRACE_INLINE void vramtrace_segment_end(void) { VRAMTRACE_CALL(segment_end, ()); }

#undef VRAMTRACE_CALL
#undef VRAMTRACE_INLINE
/* NOLINTEND(bugprone-dynamic-*,bugprone-macro-*,modernize-*,google-readability-casting) */

#endif /* VRAMTRACE_H_ */
