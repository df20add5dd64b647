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
  for (const Link* link = &links_[Locate(value, after)]; link->stack != 0;
       link = &links_[Locate(value, after)]) {
    const uint32_t differs = FirstDifference(*link);
    if (differs == link->end) return;
    std::for_each(words_.begin() + link->begin, words_.begin() + differs, drop);
    value = *words_[differs].address;
    after = differs + 1;
    drop({words_[differs].address, value});
  }

  const uint32_t begin = word_count_;
  std::copy(words.begin(), words.end(), words_.begin() + begin);
  word_count_ += static_cast<uint32_t>(words.size());
  links_[Locate(value, after)] = {value, after, begin, word_count_, stack};
  ++link_count_;
}

void StackCache::Clear() {
  if (link_count_ != 0) links_.fill({});
  link_count_ = 0;
  word_count_ = 0;
}

}  // namespace vramtrace::shim
