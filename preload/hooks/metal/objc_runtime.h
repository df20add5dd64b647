// The Objective-C runtime, found at run time: Apple's, or GNU's under a stand-in for Metal.
//
// Any of this can run a class's initializer and take the runtime's lock, so none of it may come
// under the SlowLock.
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

// Gives the class `wrap(present)` as its method, and leaves its superclasses alone. False if it has
// no such method. Threads may do this together, if `wrap` gives each the same answer.
bool WrapMethod(Class type, Selector selector, void* (*wrap)(void* present));

}  // namespace vramtrace::shim::objc
