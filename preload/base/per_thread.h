// Large per-thread state: a zero-initialised T for each thread. Static TLS would come out of every
// thread's stack, and dynamic TLS out of the heap. So each T has pages of its own, which a later
// thread reuses.
#pragma once

#include <pthread.h>

#include "base/slow_lock.h"
#include "base/system.h"

namespace vramtrace::shim {

// If T has a member `Retire()`, it is called under the SlowLock when the thread ends.
template <typename T>
class PerThread {
 public:
  // Null only if the process is out of address space.
  static T* Get() { return t_node_ != nullptr ? &t_node_->value : Create(); }
  static T* GetIfCreated() { return t_node_ != nullptr ? &t_node_->value : nullptr; }

 private:
  struct Node {
    Node* next_spare;
    T value;
  };

  [[gnu::noinline]] static T* Create() {
    const KeepErrno keep_errno;
    {
      const SlowLock lock;
      if (!has_key_) has_key_ = pthread_key_create(&key_, Recycle) == 0;
      t_node_ = spare_ != nullptr ? spare_ : static_cast<Node*>(MapZeroed(sizeof(Node)));
      if (t_node_ == nullptr) return nullptr;
      spare_ = t_node_->next_spare;
    }
    if (has_key_) pthread_setspecific(key_, t_node_);
    return &t_node_->value;
  }

  // Runs when a thread ends. If a later thread-exit destructor calls a hook, the thread simply gets
  // a node again. The node is passed in because macOS has already reset the thread's variables.
  static void Recycle(void* key_value) {
    auto* node = static_cast<Node*>(key_value);
    const SlowLock lock;
    if constexpr (requires { node->value.Retire(); }) node->value.Retire();
    node->next_spare = spare_;
    spare_ = node;
    t_node_ = nullptr;
  }

  static inline constinit thread_local Node* t_node_ = nullptr;
  static inline Node* spare_ = nullptr;
  static inline pthread_key_t key_{};
  static inline bool has_key_ = false;
};

}  // namespace vramtrace::shim
