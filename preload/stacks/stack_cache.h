// Recognises a native stack that this thread has had before, without unwinding it.
//
// An unwind is a function of the stack pointer and of the stack words that it reads: the return
// addresses, and the saved frame pointers of frames that need one. If all those words are as they
// were, the stack is the same. They are compared innermost first, and the first that differs
// chooses the next candidate, so only words of live frames are ever read.
//
// Each such choice waits for memory. But programs repeat themselves, so a stack that has come after
// the last one twice running is tried first, as a whole.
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
  // `anchor` is the address of the innermost frame. The second is for when the first has returned
  // 0, and returns 0 itself for an unknown stack.
  uint32_t FindExpected(const void* anchor) {
    const Link& last = links_[last_];
    const Link& next = links_[last.next];
    if (!last.next_repeats || !IsWhole(next, anchor)) return 0;
    last_ = last.next;
    return next.stack;
  }

  uint32_t FindUnexpected(const void* anchor) {
    Link& last = links_[last_];
    const size_t at = Search(anchor);
    last.next_repeats = at == last.next && links_[at].stack != 0;
    last.next = static_cast<uint16_t>(at);
    last_ = static_cast<uint32_t>(at);
    __builtin_prefetch(&links_[links_[at].next]);  // It arrives during the real call.
    return links_[at].stack;
  }

  // Remembers the present stack, which FindUnexpected has just failed to find.
  void Add(const void* anchor, std::span<const StackWord> words, uint32_t stack);
  void Clear();

 private:
  static constexpr size_t kLinks = 1 << 13;
  static constexpr size_t kWords = 1 << 18;
  static_assert(kLinks <= UINT16_MAX && kLinks * kWords < UINT32_MAX);

  // It always differs, so a run of words that ends with it needs no other test.
  static constexpr uintptr_t kZero = 0;
  static constexpr StackWord kEnd{&kZero, 1};

  // A candidate, reached from the anchor or from a word at which another candidate failed. Its
  // outer words are shared with that other as far as they agree, which keeps them in the
  // processor's cache.
  struct Link {
    uintptr_t value;
    uint32_t after;  // 0 from the anchor.
    uint32_t stack;
    uint32_t whole;  // Its anchor, then the words that are compared on the way here, then `inner`.
    uint32_t inner;
    uint32_t outer;
    uint16_t next;
    bool next_repeats;
  };

  static bool IsEnd(const StackWord* word) { return word->address == kEnd.address; }

  uint32_t After(size_t link, const StackWord* word) const {
    return static_cast<uint32_t>(1 + link + kLinks * static_cast<size_t>(word - words_.data()));
  }

  size_t Locate(uintptr_t value, uint32_t after) const {
    for (size_t i = Mix(value, after) % kLinks;; i = (i + 1) % kLinks) {
      const Link& link = links_[i];
      if ((link.value == value && link.after == after) || link.stack == 0) return i;
    }
  }

  const StackWord* FirstDifference(uint32_t run) const {
    const auto differs = [](const StackWord& word) { return *word.address != word.value; };
    for (const StackWord* word = &words_[run];; word += 4) {
      if (differs(word[0])) return word;
      if (differs(word[1])) return word + 1;
      if (differs(word[2])) return word + 2;
      if (differs(word[3])) return word + 3;
    }
  }

  const StackWord* FirstDifference(uint32_t inner, uint32_t outer) const {
    const StackWord* word = FirstDifference(inner);
    return IsEnd(word) ? FirstDifference(outer) : word;
  }

  bool IsWhole(const Link& link, const void* anchor) const {
    return words_[link.whole].address == anchor &&
           IsEnd(FirstDifference(link.whole + 1, link.outer));
  }

  // The present stack's link, or the free one that it would take.
  size_t Search(const void* anchor) const {
    size_t at = Locate(reinterpret_cast<uintptr_t>(anchor), 0);
    while (links_[at].stack != 0) {
      const StackWord* differs = FirstDifference(links_[at].inner, links_[at].outer);
      if (IsEnd(differs)) break;
      at = Locate(*differs->address, After(at, differs));
    }
    return at;
  }

  uint32_t last_;
  uint32_t link_count_;
  uint32_t word_count_;
  alignas(sizeof(Link)) std::array<Link, kLinks> links_;
  std::array<StackWord, kWords> words_;
};

}  // namespace vramtrace::shim
