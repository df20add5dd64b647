// Calls into the Objective-C runtime, which is found at run time: Apple's on macOS, or GNU's under
// the tests' stand-in for Metal.
//
// Any of these functions can run a class's initializer and take the runtime's lock, so the caller
// must not hold the SlowLock.
#pragma once

#include <atomic>

namespace vramtrace::shim::objc {

using Object = struct OpaqueObject*;
using Class = struct OpaqueClass*;
using Selector = const struct OpaqueSelector*;

// False if the process has no runtime. Nothing else here works until this has succeeded.
bool Load();

Class ClassOf(Object object);

// A selector that is registered when it is first used.
class Message {
 public:
  explicit constexpr Message(const char* name) : name_(name) {}

  const char* name() const { return name_; }
  Selector selector();

  // Whether the object has the method, or says that it forwards it.
  bool IsAnsweredBy(Object object);

  // Returns `otherwise` if the object is nil or would not answer.
  template <typename Result, typename... Arguments>
  Result Send(Object object, Result otherwise, Arguments... arguments) {
    return IsAnsweredBy(object) ? SendUnchecked<Result>(object, arguments...) : otherwise;
  }

 private:
  template <typename Result, typename... Arguments>
  Result SendUnchecked(Object object, Arguments... arguments) {
    using Method = Result(Object, Selector, Arguments...);
    return reinterpret_cast<Method*>(SenderFor(object))(object, selector(), arguments...);
  }

  void* SenderFor(Object object);

  const char* name_;
  std::atomic<Selector> selector_ = nullptr;
};

// Replaces the class's method by `wrap(present)`, and leaves its superclasses alone. Returns false
// if it has no such method. Threads may do this at the same time, provided that `wrap` returns the
// same pointer to each.
bool WrapMethod(Class type, Selector selector, void* (*wrap)(void* present));

}  // namespace vramtrace::shim::objc
