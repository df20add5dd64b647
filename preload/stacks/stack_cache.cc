#include "stacks/stack_cache.h"

#include <algorithm>

namespace vramtrace::shim {

void StackCache::Add(const void* anchor, std::span<const StackWord> words, uint32_t stack) {
  if (link_count_ >= kLinks / 2 || word_count_ + words.size() > kWords) Clear();

  // Retrace Find's path, and drop the leading words that it has vouched for.
  const auto drop = [&words](const StackWord& checked) {
    if (!words.empty() && words.front() == checked) words = words.subspan(1);
  };
  auto value = reinterpret_cast<uintptr_t>(anchor);
  uint32_t after = 0;
  Run outer{};
  for (size_t at = Locate(value, after); links_[at].stack != 0; at = Locate(value, after)) {
    const Link& link = links_[at];
    const StackWord* differs = FirstDifference(link);
    if (differs == nullptr) return;
    bool reached = false;
    for (const Run run : {link.inner, link.outer}) {
      for (uint32_t i = run.begin; i < run.end && !reached; ++i) {
        reached = &words_[i] == differs;
        drop({words_[i].address, *words_[i].address});
      }
      if (run.begin != run.end) outer = run;
    }
    value = *differs->address;
    after = After(at, differs);
  }

  uint32_t shared = outer.end;
  for (; shared > outer.begin && !words.empty() && words.back() == words_[shared - 1]; --shared) {
    words = words.first(words.size() - 1);
  }
  const uint32_t begin = word_count_;
  std::copy(words.begin(), words.end(), words_.begin() + begin);
  word_count_ += static_cast<uint32_t>(words.size());
  links_[Locate(value, after)] = {value, after, stack, {begin, word_count_}, {shared, outer.end}};
  ++link_count_;
}

void StackCache::Clear() {
  if (link_count_ != 0) links_.fill({});
  link_count_ = 0;
  word_count_ = 0;
}

}  // namespace vramtrace::shim
