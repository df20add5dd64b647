#include "library_work.h"

#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <random>
#include <utility>

namespace {

using nlohmann::json;

// The arena's header for each block.
struct alignas(std::max_align_t) Header {
  void* block;
};

// Null inside the allocator, since a profiler may use `new` itself.
thread_local const Allocator* g_allocator = nullptr;
std::array<Header, 1 << 20> g_arena;
size_t g_used = 0;
int64_t g_allocations = 0;

json Document(int depth, std::minstd_rand& random) {
  if (depth == 0) return random() % 2 == 0 ? json(random()) : json(std::string(random() % 64, 'x'));
  json node = random() % 2 == 0 ? json::object() : json::array();
  for (size_t child = 1 + random() % 4; child > 0; --child) {
    json& place = node.is_array() ? node.emplace_back() : node[std::to_string(random())];
    place = Document(static_cast<int>(random() % 4 == 0 ? 0 : depth - 1), random);
  }
  return node;
}

}  // namespace

void* operator new(size_t bytes) {
  if (g_allocator == nullptr) return std::malloc(bytes);
  Header& header = g_arena.at(g_used);
  g_used += 2 + bytes / sizeof(Header);
  ++g_allocations;
  const Allocator* allocator = std::exchange(g_allocator, nullptr);
  header.block = allocator->allocate(bytes);
  g_allocator = allocator;
  return &header + 1;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (g_allocator == nullptr) return std::free(memory);
  const Allocator* allocator = std::exchange(g_allocator, nullptr);
  if (memory != nullptr) allocator->free(static_cast<Header*>(memory)[-1].block);
  g_allocator = allocator;
}

void operator delete(void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }

int64_t DoLibraryWork(const Allocator& allocator) {
  static const std::array<std::string, 16> documents = [] {
    std::minstd_rand random;
    std::array<std::string, 16> texts;
    for (std::string& text : texts) text = Document(6, random).dump();
    return texts;
  }();
  static std::minstd_rand random;
  g_used = 0;
  g_allocations = 0;
  g_allocator = &allocator;
  {
    const json document = json::parse(documents.at(random() % documents.size()));
    json copy = document;
    copy = json::from_cbor(json::to_cbor(copy));
    if (!json::diff(document, copy).empty() || document.flatten().empty()) std::abort();
  }
  g_allocator = nullptr;
  return g_allocations;
}
