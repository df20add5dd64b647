// Keeps evenly spaced items of a sequence of any length, in bounded memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace vramtrace {

// It keeps every `stride`th item from the first on, and doubles the stride whenever it is full.
template <typename T, size_t kMostKept>
class Sampled {
 public:
  void Add(const T& item) {
    last_ = item;
    if ((count_++ & (stride_ - 1)) == 0) Keep();
  }

  const std::vector<T>& kept() const { return kept_; }
  const T& last() const { return last_; }
  uint64_t count() const { return count_; }
  uint64_t stride() const { return stride_; }

  void Serialize(auto& archive) { archive(count_, stride_, last_, kept_); }

 private:
  [[gnu::noinline]] void Keep() {
    if (kept_.size() == kMostKept) {
      for (size_t i = 0; i < kMostKept / 2; ++i) kept_[i] = kept_[2 * i];
      kept_.resize(kMostKept / 2);
      stride_ *= 2;
    }
    kept_.push_back(last_);
  }

  uint64_t count_ = 0;
  uint64_t stride_ = 1;
  T last_ = {};
  std::vector<T> kept_;
};

}  // namespace vramtrace
