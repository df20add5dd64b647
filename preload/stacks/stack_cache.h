// Recognises a native stack that this thread has had before, without unwinding it.
//
// An unwind is a function of the stack pointer and of the stack words that it reads: the return
// addresses, and the saved frame pointers of frames that need one. If all those words are as they
// were, the stack is the same. They are compared innermost first, and the first that differs
// chooses the next candidate, so only words of live frames are ever read.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/intern_table.h"

namespace vramtrace::shim {

struct StackWord {
  const uintptr_t* address;
  uintptr_t value;

  bool operator==(const StackWord&) const = default;
};

// All zeros is an empty cache. One that fills starts afresh.
class StackCache {
 public:
  // `anchor` is the address of the innermost frame. Returns 0 for an unknown stack.
  uint32_t Find(const void* anchor) const {
    const Link* link = &links_[Locate(reinterpret_cast<uintptr_t>(anchor), 0)];
    while (link->stack != 0) {
      const uint32_t differs = FirstDifference(*link);
      if (differs == link->end) return link->stack;
      link = &links_[Locate(*words_[differs].address, differs + 1)];
    }
    return 0;
  }

  // Remembers the present stack, which Find has just failed to find.
  void Add(const void* anchor, std::span<const StackWord> words, uint32_t stack);
  void Clear();

 private:
  static constexpr size_t kLinks = 1 << 13;
  static constexpr size_t kWords = 1 << 17;

  // A candidate, reached from the anchor or from a word at which another candidate failed. It holds
  // only the words that have not been compared on the way.
  struct Link {
    uintptr_t value;
    uint32_t after;  // 1 + the index of the word that failed; 0 from the anchor.
    uint32_t begin;
    uint32_t end;
    uint32_t stack;
  };

  size_t Locate(uintptr_t value, uint32_t after) const {
    for (size_t i = Mix(value, after) % kLinks;; i = (i + 1) % kLinks) {
      const Link& link = links_[i];
      if (link.stack == 0 || (link.value == value && link.after == after)) return i;
    }
  }

  uint32_t FirstDifference(const Link& link) const {
    uint32_t i = link.begin;
    while (i < link.end && *words_[i].address == words_[i].value) ++i;
    return i;
  }

  uint32_t link_count_;
  uint32_t word_count_;
  std::array<Link, kLinks> links_;
  std::array<StackWord, kWords> words_;
};

}  // namespace vramtrace::shim
