#include "hooks/metal/methods.h"

#include <utility>

#include "base/intern_table.h"
#include "base/slow_lock.h"
#include "base/system.h"
#include "hooks/metal/events.h"
#include "loader/thunk.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::metal {
namespace {

using objc::Object;
using objc::Selector;

constinit objc::Message g_dealloc("dealloc");
constinit objc::Message g_make_aliasable("makeAliasable");
constinit objc::Message g_forwarding_target("forwardingTargetForSelector:");
constinit objc::Message g_count("count");
constinit objc::Message g_object_at_index("objectAtIndex:");

constinit InternTable g_watched_classes(10);
constinit std::atomic<const char*> g_unhooked_selector = nullptr;

// The frame address of the thread's outermost creating call, or 0. Calls from deeper frames are
// nested, and are not recorded. An exception leaves it set, but the next call from a frame that is
// no deeper corrects it. A counter would stay wrong for good.
constinit thread_local uintptr_t t_outermost_frame = 0;

void Watch(Object object, Kind kind);

// Gives the pending notices. They wait until after an event, since before that there is no trace to
// put them in.
void GiveNotices() {
  static constinit Notice unhooked;
  static constinit Notice too_many;
  if (const char* selector = g_unhooked_selector) {
    unhooked.Give(
        "a Metal object answers %s in a way that cannot be hooked; such calls go untraced",
        selector);
  }
  if (g_ran_out_of_thunks) too_many.Give("Metal has too many classes; some go untraced");
}

[[gnu::noinline]] Object Create(const Creator& creator, Original original, Object self,
                                Selector selector, const Arguments& arguments) {
  const auto call = [&] {
    return original.Call<Object>(self, selector, arguments[0], arguments[1], arguments[2],
                                 arguments[3]);
  };
  const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (frame < t_outermost_frame) return call();

  const DeviceChange change;
  t_outermost_frame = frame;
  Object result = call();
  const KeepErrno keep_errno;
  if (creator.makes != Kind::kView) {
    Watch(result, creator.makes == Kind::kHostBuffer ? Kind::kBuffer : creator.makes);
    RecordCreation({creator, self, arguments, result, original.caller}, change);
    GiveNotices();
  }
  t_outermost_frame = 0;
  return result;
}

// Every method is called with four arguments. One that takes fewer ignores the extra registers.
template <size_t kRow>
Object CreateByRow(Original original, Object self, Selector selector, uintptr_t first,
                   uintptr_t second, uintptr_t third, uintptr_t fourth) {
  return Create(kCreators[kRow], original, self, selector, {first, second, third, fourth});
}

constexpr auto kCreatorThunks = []<size_t... kRows>(std::index_sequence<kRows...>) {
  return std::array{&Thunks<CreateByRow<kRows>>::For...};
}(std::make_index_sequence<kCreators.size()>());

// The free is published first, because another thread can be given the address at once.
void Dealloc(Original original, Object self, Selector selector) {
  const DeviceChange change;
  if (const std::optional<LiveObject> live = Forget(self)) RecordFree(*live, original.caller);
  original.Call<void>(self, selector);
}

// makeAliasable counts as a free: the heap may hand out the resource's range again, although the
// object lives on.
void MakeAliasable(Original original, Object self, Selector selector) {
  const std::optional<LiveObject> live = Recall(self);
  if (live && live->in_automatic_heap && Forget(self)) RecordFree(*live, original.caller);
  original.Call<void>(self, selector);
}

// Hooks one method of the object's class, if it has it: an older macOS lacks the newer selectors. A
// wrapper object may lack a method and forward the message, and then the target's class is hooked
// instead.
void HookMethod(Object object, Kind kind, objc::Message& message, void* (*thunk_for)(void*)) {
  if (objc::WrapMethod(objc::ClassOf(object), message.selector(), thunk_for) ||
      !message.IsAnsweredBy(object)) {
    return;
  }
  Object target = g_forwarding_target.Send(object, Object{}, message.selector());
  if (target != nullptr && objc::ClassOf(target) != objc::ClassOf(object)) {
    Watch(target, kind);
  } else {
    g_unhooked_selector = message.name();
  }
}

void Watch(Object object, Kind kind) {
  if (object == nullptr) return;
  const Key key{reinterpret_cast<uintptr_t>(objc::ClassOf(object)), static_cast<uint64_t>(kind)};
  if (g_watched_classes.Find(key) != 0) return;
  for (size_t row = 0; row < kCreators.size(); ++row) {
    objc::Message message(kCreators[row].selector);
    if (kCreators[row].receiver == kind) HookMethod(object, kind, message, kCreatorThunks[row]);
  }
  if (kind != Kind::kDevice) {
    HookMethod(object, kind, g_dealloc, Thunks<Dealloc, 64>::For);
    HookMethod(object, kind, g_make_aliasable, Thunks<MakeAliasable, 32>::For);
  }
  const SlowLock lock;
  g_watched_classes.Set(key, 1);
}

}  // namespace

void WatchDevice(Object device) {
  const KeepErrno keep_errno;
  if (device == nullptr || !objc::Load()) return;
  IndexOf(device);
  Watch(device, Kind::kDevice);
}

void WatchDevices(Object array) {
  const KeepErrno keep_errno;
  if (array == nullptr || !objc::Load()) return;
  const uint64_t count = g_count.Send(array, uint64_t{0});
  for (uint64_t i = 0; i < count; ++i) WatchDevice(g_object_at_index.Send(array, Object{}, i));
}

}  // namespace vramtrace::shim::metal
