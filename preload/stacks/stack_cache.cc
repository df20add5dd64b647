#include "stacks/stack_cache.h"

#include <algorithm>

namespace vramtrace::shim {

void StackCache::Add(const void* anchor, std::span<const StackWord> words, uint32_t stack) {
  if (link_count_ >= kLinks / 2 || word_count_ + words.size() + 2 > kWords) Clear();

  // Follow Search's path again, and count the leading words that it compares on the way. The new
  // link need not compare those a second time.
  size_t compared = 0;
  auto value = reinterpret_cast<uintptr_t>(anchor);
  uint32_t after = 0;
  const StackWord* outermost = nullptr;  // The last run of words on that path that is not empty.
  for (size_t at = Locate(value, after); links_[at].stack != 0; at = Locate(value, after)) {
    const Link& link = links_[at];
    const StackWord* differs = FirstDifference(link.inner, link.outer);
    if (IsEnd(differs)) return;
    bool reached = false;
    for (const StackWord* run : {&words_[link.inner], &words_[link.outer]}) {
      for (const StackWord* word = run; !IsEnd(word) && !reached; ++word) {
        reached = word == differs;
        const StackWord checked{word->address, *word->address};
        if (compared < words.size() && words[compared] == checked) ++compared;
      }
      if (!IsEnd(run)) outermost = run;
    }
    value = *differs->address;
    after = After(at, differs);
  }

  // The outer words that the new stack has in common with that run are shared, and not stored
  // again.
  const StackWord* shared = outermost;
  while (shared != nullptr && !IsEnd(shared)) ++shared;
  for (; shared != outermost && words.size() > compared && words.back() == shared[-1]; --shared) {
    words = words.first(words.size() - 1);
  }
  const uint32_t whole = word_count_;
  words_[whole] = {static_cast<const uintptr_t*>(anchor), 0};
  StackWord* end = std::copy(words.begin(), words.end(), &words_[whole + 1]);
  *end = kEnd;
  const auto index = [this](const StackWord* word) {
    return static_cast<uint32_t>(word - words_.data());
  };
  word_count_ = index(end + 1);
  links_[Locate(value, after)] = {.value = value,
                                  .after = after,
                                  .stack = stack,
                                  .whole = whole,
                                  .inner = static_cast<uint32_t>(whole + 1 + compared),
                                  .outer = index(shared != nullptr ? shared : end),
                                  .next = 0,
                                  .next_repeats = false};
  ++link_count_;
}

void StackCache::Clear() {
  if (link_count_ != 0) links_.fill({});
  link_count_ = 0;
  word_count_ = 0;
}

}  // namespace vramtrace::shim
