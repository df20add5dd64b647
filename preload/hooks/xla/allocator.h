// Records the blocks of tsl::BFCAllocator, which takes a few large arenas and carves them up.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "events/shape_view.h"
#include "loader/thunk.h"

namespace vramtrace::shim::xla {

inline constexpr const char* kAllocateSymbol =
    "_ZN3tsl12BFCAllocator11AllocateRawEmmRKNS_20AllocationAttributesE";
inline constexpr const char* kFreeSymbol = "_ZN3tsl12BFCAllocator13DeallocateRawEPv";
inline constexpr const char* kSizeSymbol = "_ZNK3tsl12BFCAllocator13AllocatedSizeEPKv";
// These two return the std::string of libstdc++, and of libc++.
inline constexpr const char* kGnuNameSymbol = "_ZN3tsl12BFCAllocator4NameB5cxx11Ev";
inline constexpr const char* kLlvmNameSymbol = "_ZN3tsl12BFCAllocator4NameEv";

// One library's copy of the allocator.
struct AllocatorClass {
  const char* pool = nullptr;
  void* size_of = nullptr;
  void* gnu_name = nullptr;  // It has at most one of these two.
  void* llvm_name = nullptr;
};

void* AllocateBlock(const AllocatorClass& methods, Original real, void* allocator, size_t alignment,
                    size_t bytes, const void* attributes);
void FreeBlock(const char* pool, Original real, void* allocator, void* address);

// If set, the thread's blocks of just that size get this shape.
inline constinit thread_local const ShapeView* t_expected_shape = nullptr;

// These count the blocks on GPUs, and all failures.
inline constinit thread_local uint64_t t_blocks = 0;
inline constinit std::atomic<uint64_t> g_blocks = 0;
inline constinit std::atomic<uint64_t> g_failures = 0;

}  // namespace vramtrace::shim::xla
