#include "stacks/stack_cache.h"

#include <algorithm>

#include "base/system.h"

namespace vramtrace::shim {

void StackCache::Add(const void* anchor, std::span<const StackWord> words, uint32_t stack) {
  if (link_count_ > link_mask_ / 2 || word_count_ + words.size() + 2 > word_limit_) {
    if (relearned_ <= link_count_ / 4 || !Grow()) Clear();
  }
  relearned_ += stack <= newest_stack_ ? 1 : 0;
  newest_stack_ = std::max(newest_stack_, stack);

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
  const auto index = [this](const StackWord* word) { return static_cast<uint32_t>(word - words_); };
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

bool StackCache::Grow() {
  using Large = Tables<kLargeLinks, kLargeWords>;
  if (links_ != small_.links.data()) return false;
  auto* large = static_cast<Large*>(MapZeroed(sizeof(Large)));
  if (large == nullptr) return false;
  links_ = large->links.data();
  words_ = large->words.data();
  link_mask_ = kLargeLinks - 1;
  word_limit_ = kLargeWords;
  link_count_ = word_count_ = 0;
  return true;
}

void StackCache::Clear() {
  if (links_ == nullptr) {
    links_ = small_.links.data();
    words_ = small_.words.data();
    link_mask_ = kSmallLinks - 1;
    word_limit_ = small_.words.size();
  }
  if (link_count_ != 0) std::fill_n(links_, link_mask_ + 1, Link{});
  link_count_ = word_count_ = relearned_ = 0;
}

}  // namespace vramtrace::shim
