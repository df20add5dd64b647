#pragma once

#include <absl/hash/hash.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace vramtrace {

// A hash table for what a replay looks up at every event. Its entries are chained through one
// array, so a new one takes the place of the last to go, which is still in the cache, and a look-up
// can be prepared for in two steps. Adding an entry may move the others.
template <typename Key, typename Value>
class SlabMap {
  struct Node;

 public:
  // What a look-up found, if anything. It holds until the table changes.
  class Found {
   public:
    explicit operator bool() const { return node_ != nullptr; }
    Value& operator*() const { return node_->value; }
    Value* operator->() const { return &node_->value; }

   private:
    friend SlabMap;
    Found(uint32_t* link, Node* node) : link_(link), node_(node) {}

    uint32_t* link_;
    Node* node_;
  };

  size_t size() const { return size_; }
  size_t capacity() const { return nodes_.size(); }

  [[gnu::always_inline]] Found Find(const Key& key) {
    for (uint32_t* link = &BucketOf(key); *link != kNone; link = &nodes_[*link].next) {
      if (nodes_[*link].key == key) return {link, &nodes_[*link]};
    }
    return {nullptr, nullptr};
  }

  // The key must not be there yet.
  Value& Insert(const Key& key, const Value& value) {
    if (free_ == kNone) Grow();
    return Link(BucketOf(key), key, value);
  }

  // Null if the key is there already, or the table would have to grow.
  Value* TryInsert(const Key& key, const Value& value) {
    return free_ == kNone || Find(key) ? nullptr : &Link(BucketOf(key), key, value);
  }

  // The value can still be read, until the next Insert.
  [[gnu::always_inline]] void Erase(Found found) {
    const uint32_t index = std::exchange(*found.link_, found.node_->next);
    found.node_->next = std::exchange(free_, index);
    found.node_->used = false;
    --size_;
  }

  // `visit` takes a value.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (const Node& node : nodes_) {
      if (node.used) visit(node.value);
    }
  }

  // For a key that is soon to be looked up: the first of these, and a little later the second.
  // GCC drops a call to a function that only prefetches, unless it is inlined first.
  [[gnu::always_inline]] void PrefetchBucket(const Key& key) { __builtin_prefetch(&BucketOf(key)); }
  [[gnu::always_inline]] void PrefetchEntry(const Key& key) {
    const Node& node = nodes_[BucketOf(key)];
    __builtin_prefetch(&node);
    __builtin_prefetch(reinterpret_cast<const char*>(&node + 1) - 1);
  }

 private:
  // The first node is never used.
  static constexpr uint32_t kNone = 0;

  // Enough that a chain seldom has a second entry, which would be a mispredicted branch.
  static constexpr size_t kBucketsPerEntry = 8;

  struct alignas(32) Node {
    Key key{};
    uint32_t next = kNone;
    bool used = false;
    Value value{};
  };

  uint32_t& BucketOf(const Key& key) { return buckets_[absl::Hash<Key>()(key) & mask_]; }

  Value& Link(uint32_t& bucket, const Key& key, const Value& value) {
    Node& node = nodes_[free_];
    free_ = std::exchange(node.next, std::exchange(bucket, free_));
    node.key = key;
    node.used = true;
    ++size_;
    return node.value = value;
  }

  // Adds a free node. All the others are in use.
  [[gnu::noinline]] void Grow() {
    free_ = static_cast<uint32_t>(nodes_.size());
    nodes_.emplace_back();
    if (kBucketsPerEntry * size_ < buckets_.size()) return;
    buckets_.assign(2 * buckets_.size(), kNone);
    mask_ = buckets_.size() - 1;
    for (uint32_t index = 1; index < free_; ++index) {
      nodes_[index].next = std::exchange(BucketOf(nodes_[index].key), index);
    }
  }

  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::vector<uint32_t> buckets_ = std::vector<uint32_t>(kBucketsPerEntry);
  size_t mask_ = kBucketsPerEntry - 1;
  uint32_t free_ = kNone;
  size_t size_ = 0;
};

}  // namespace vramtrace
