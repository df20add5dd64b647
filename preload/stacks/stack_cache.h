// Recognises a native stack that this thread has had before, without unwinding it.
//
// An unwind is a function of the stack pointer and of the stack words that it reads: the return
// addresses, and the saved frame pointers of frames that need one. If all those words are as they
// were, the stack is the same. They are compared innermost first, and the first that differs
// chooses the next candidate, so only words of live frames are ever read.
//
// Each step to another candidate can miss the processor's cache. But programs repeat themselves: if
// the same stack has followed the last one twice in a row, it is predicted, and compared first as a
// whole.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/intern_table.h"

namespace vramtrace::shim {

// The most that one stack may have.
inline constexpr size_t kMostStackWords = 1 << 13;

struct StackWord {
  const uintptr_t* address;
  uintptr_t value;

  bool operator==(const StackWord&) const = default;
};

// It lies in zeroed memory, and must be cleared before its first use. A full cache is cleared
// again, unless it keeps relearning the stacks that it had: then it moves to larger tables, once.
class StackCache {
 public:
  // Returns the id of the present stack if it is the predicted one, or else 0. `anchor` is the
  // address of the innermost frame.
  uint32_t FindExpected(const void* anchor) {
    const Link& last = links_[last_];
    const Link& next = links_[last.next];
    if (!last.next_repeats || !IsWhole(next, anchor)) return 0;
    last_ = last.next;
    __builtin_prefetch(&links_[next.next]);
    return next.stack;
  }

  // Searches the whole cache, after FindExpected has returned 0. Returns 0 for an unknown stack.
  uint32_t FindUnexpected(const void* anchor) {
    Link& last = links_[last_];
    const size_t at = Search(anchor);
    last.next_repeats = at == last.next && links_[at].stack != 0;
    last.next = static_cast<uint16_t>(at);
    last_ = static_cast<uint32_t>(at);
    __builtin_prefetch(&links_[links_[at].next]);  // It loads while the hook makes the real call.
    return links_[at].stack;
  }

  // Remembers the present stack, which FindUnexpected has just failed to find.
  void Add(const void* anchor, std::span<const StackWord> words, uint32_t stack);
  void Clear();

 private:
  static constexpr size_t kSmallLinks = 1 << 13;
  static constexpr size_t kLargeLinks = 1 << 16;
  static constexpr size_t kWordsPerLink = 32;
  static constexpr size_t kLargeWords = kLargeLinks / 2 * kWordsPerLink;
  static_assert(kLargeLinks - 1 <= UINT16_MAX && 2 * kMostStackWords + 2 <= UINT16_MAX);

  // The sentinel that ends each run of words. It never matches, so a comparison loop needs no test
  // for the end.
  static constexpr uintptr_t kZero = 0;
  static constexpr StackWord kEnd{&kZero, 1};

  // One cached stack, in a hash table. Its key is either the anchor, or the word at which another
  // candidate failed to match together with the value found there. It shares its outer words with
  // that other candidate as far as they agree, which keeps them in the processor's cache.
  struct Link {
    uintptr_t value;
    uint32_t after;  // The failed candidate and word, from After(), or 0 if `value` is an anchor.
    uint32_t stack;
    // Indexes into `words_`. At `whole` are the anchor and the words that the search compares on
    // the way here. The link's own words follow at `inner`, and the shared ones are at `outer`.
    uint32_t whole;
    uint32_t inner;
    uint32_t outer;
    uint16_t next;
    bool next_repeats;
  };

  static bool IsEnd(const StackWord* word) { return word->address == kEnd.address; }

  template <size_t kLinks, size_t kWords>
  struct Tables {
    alignas(sizeof(Link)) std::array<Link, kLinks> links;
    std::array<StackWord, kWords> words;
  };

  // The low bits give the word's place among the link's inner words, or its outer ones.
  uint32_t After(size_t link, const StackWord* word) const {
    const auto index = static_cast<uint32_t>(word - words_);
    const uint32_t place = index >= links_[link].inner ? 2 * (index - links_[link].inner) + 1
                                                       : 2 * (index - links_[link].outer) + 2;
    return static_cast<uint32_t>(link) << 16 | place;
  }

  bool Grow();

  size_t Locate(uintptr_t value, uint32_t after) const {
    for (size_t i = Mix(value, after) & link_mask_;; i = (i + 1) & link_mask_) {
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

  // The link of the present stack, or the free link where it would be added.
  size_t Search(const void* anchor) const {
    size_t at = Locate(reinterpret_cast<uintptr_t>(anchor), 0);
    while (links_[at].stack != 0) {
      __builtin_prefetch(&words_[links_[at].outer]);
      const StackWord* differs = FirstDifference(links_[at].inner, links_[at].outer);
      if (IsEnd(differs)) break;
      at = Locate(*differs->address, After(at, differs));
    }
    return at;
  }

  Link* links_;
  StackWord* words_;
  uint32_t last_;
  uint32_t link_mask_;
  uint32_t word_limit_;
  uint32_t link_count_;
  uint32_t word_count_;
  uint32_t newest_stack_;  // Ids only rise, so a stack with a lower one is not new to the process.
  uint32_t relearned_;
  Tables<kSmallLinks, kSmallLinks * kWordsPerLink> small_;
};

}  // namespace vramtrace::shim
