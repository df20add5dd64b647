#include "hooks/metal/objc_runtime.h"

#include <cstdint>

#include "base/slow_lock.h"
#include "loader/real_function.h"

namespace vramtrace::shim::objc {
namespace {

using Method = struct OpaqueMethod*;
using Bool = uint8_t;

struct Runtime {
  Selector (*register_selector)(const char*);
  Bool (*responds)(Class, Selector);
  void* (*implementation)(Class, Selector);
  Method (*method)(Class, Selector);
  const char* (*types)(Method);
  Bool (*add_method)(Class, Selector, void*, const char*);
  void* (*set_implementation)(Method, void*);

  // Only in Apple's runtime.
  Class (*class_of)(Object);
  void* send;

  // Only in GNU's runtime.
  void* (*look_up)(Object, Selector);
  void (*add_thread)();
};

Runtime g_runtime;
constinit std::atomic<bool> g_loaded = false;
constinit Message g_responds_to_selector("respondsToSelector:");

bool Bind(Runtime& runtime) {
  LookUp(runtime.class_of, "object_getClass");
  LookUp(runtime.add_thread, "objc_thread_add");
  return LookUp(runtime.register_selector, "sel_registerName") &&
         LookUp(runtime.responds, "class_respondsToSelector") &&
         LookUp(runtime.implementation, "class_getMethodImplementation") &&
         LookUp(runtime.method, "class_getInstanceMethod") &&
         LookUp(runtime.types, "method_getTypeEncoding") &&
         LookUp(runtime.add_method, "class_addMethod") &&
         LookUp(runtime.set_implementation, "method_setImplementation") &&
         (LookUp(runtime.look_up, "objc_msg_lookup") || LookUp(runtime.send, "objc_msgSend"));
}

}  // namespace

bool Load() {
  if (g_loaded.load(std::memory_order_acquire)) return true;
  Runtime runtime{};
  if (!Bind(runtime)) return false;
  // Unless it knows of a second thread, GNU's runtime frees method tables that may be in use.
  if (runtime.add_thread != nullptr) runtime.add_thread();
  const SlowLock lock;
  if (!g_loaded) g_runtime = runtime;
  g_loaded.store(true, std::memory_order_release);
  return true;
}

Class ClassOf(Object object) {
  return g_runtime.class_of != nullptr ? g_runtime.class_of(object)
                                       : *reinterpret_cast<Class*>(object);
}

Selector Message::selector() {
  Selector selector = selector_.load(std::memory_order_acquire);
  if (selector == nullptr) {
    selector = g_runtime.register_selector(name_);
    selector_.store(selector, std::memory_order_release);
  }
  return selector;
}

bool Message::IsAnsweredBy(Object object) {
  if (object == nullptr) return false;
  Class type = ClassOf(object);
  return g_runtime.responds(type, selector()) != 0 ||
         (g_runtime.responds(type, g_responds_to_selector.selector()) != 0 &&
          g_responds_to_selector.SendUnchecked<Bool>(object, selector()) != 0);
}

void* Message::SenderFor(Object object) {
  return g_runtime.look_up != nullptr ? g_runtime.look_up(object, selector()) : g_runtime.send;
}

bool WrapMethod(Class type, Selector selector, void* (*wrap)(void* present)) {
  Method method = g_runtime.method(type, selector);
  if (method == nullptr) return false;
  // This also makes GNU's runtime give the class a table of its own, in place of a shared one.
  void* present = g_runtime.implementation(type, selector);
  void* wrapper = wrap(present);
  // Adding the method overrides an inherited one. That fails if the class has its own, which
  // another thread may have just added, and then its implementation is replaced.
  if (wrapper != present &&
      g_runtime.add_method(type, selector, wrapper, g_runtime.types(method)) == 0) {
    g_runtime.set_implementation(g_runtime.method(type, selector), wrapper);
  }
  return true;
}

}  // namespace vramtrace::shim::objc
