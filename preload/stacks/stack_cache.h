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
    size_t at = Locate(reinterpret_cast<uintptr_t>(anchor), 0);
    while (links_[at].stack != 0) {
      const StackWord* differs = FirstDifference(links_[at]);
      if (differs == nullptr) return links_[at].stack;
      at = Locate(*differs->address, After(at, differs));
    }
    return 0;
  }

  // Remembers the present stack, which Find has just failed to find.
  void Add(const void* anchor, std::span<const StackWord> words, uint32_t stack);
  void Clear();

 private:
  static constexpr size_t kLinks = 1 << 13;
  static constexpr size_t kWords = 1 << 17;
  static_assert(kLinks * kWords < UINT32_MAX);

  struct Run {
    uint32_t begin;
    uint32_t end;
  };

  // A candidate, reached from the anchor or from a word at which another candidate failed. It holds
  // only the words that have not been compared on the way. The outer ones are shared with that
  // other candidate as far as they agree, which keeps them in the processor's cache.
  struct Link {
    uintptr_t value;
    uint32_t after;  // 0 from the anchor.
    uint32_t stack;
    Run inner;
    Run outer;
  };

  uint32_t After(size_t link, const StackWord* word) const {
    return static_cast<uint32_t>(1 + link + kLinks * static_cast<size_t>(word - words_.data()));
  }

  size_t Locate(uintptr_t value, uint32_t after) const {
    for (size_t i = Mix(value, after) % kLinks;; i = (i + 1) % kLinks) {
      const Link& link = links_[i];
      if ((link.value == value && link.after == after) || link.stack == 0) return i;
    }
  }

  const StackWord* FirstDifference(Run run) const {
    const auto differs = [](const StackWord& word) { return *word.address != word.value; };
    const StackWord* word = words_.data() + run.begin;
    const StackWord* end = words_.data() + run.end;
    for (; end - word >= 4; word += 4) {
      if (differs(word[0])) return word;
      if (differs(word[1])) return word + 1;
      if (differs(word[2])) return word + 2;
      if (differs(word[3])) return word + 3;
    }
    for (; word != end; ++word) {
      if (differs(*word)) return word;
    }
    return nullptr;
  }

  const StackWord* FirstDifference(const Link& link) const {
    const StackWord* word = FirstDifference(link.inner);
    return word != nullptr ? word : FirstDifference(link.outer);
  }

  uint32_t link_count_;
  uint32_t word_count_;
  alignas(sizeof(Link)) std::array<Link, kLinks> links_;
  std::array<StackWord, kWords> words_;
};

}  // namespace vramtrace::shim
