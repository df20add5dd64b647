// A real C++ library at work, for stacks that no one made up: nlohmann/json parses, copies,
// compares and converts a document.
#pragma once

#include <cstddef>
#include <cstdint>

// Told of each `new` and `delete` of the work. The memory itself comes from an arena, which no
// profiler sees.
struct Allocator {
  void* (*allocate)(size_t bytes);
  void (*free)(void* block);
};

// Does the work once, and returns how many allocations it made.
int64_t DoLibraryWork(const Allocator& allocator);
