#include "keepers/search.h"

#include <algorithm>
#include <utility>

namespace vramtrace::shim::keepers {
namespace {

// So that a data set in a list does not use up the time before a short list of tensors is seen.
constexpr size_t kFirstItems = 2048;

constexpr int kArrayBase = 48;
constexpr int kTracebackNext = 16;
constexpr int kTracebackFrame = 24;
constexpr int kNodeOfPythonNode = 16;

}  // namespace

Search::Search(const PythonHeap& python, const TorchHeap& torch, Arena& arena,
               const Options& options)
    : python_(python),
      torch_(torch),
      options_(options),
      objects_(arena, options.most_objects),
      blocks_(arena, options.most_objects / 8),
      ways_(arena, options.most_objects / 4),
      graphs_(arena, options.most_objects / 8) {}

void Search::Run() {
  for (; stage_ != kEnd && !objects_.is_full();
       stage_ = static_cast<Stage>(stage_ + 1), has_begun_ = false) {
    if (stage_ >= kLargeContainers && stage_ <= kCounting && !has_begun_ &&
        blocks_.size() >= options_.enough_blocks)
      return;
    if (!std::exchange(has_begun_, true)) {
      Commit();
      Begin();
    }
    while (TakeNext()) {
    }
  }
}

void Search::Begin() {
  if (stage_ == kUsers) {
    // With every module's dict a root already, no function leads into its globals.
    AddModules(false);
    AddThreads();
    AddModules(true);
    AddLastException();
  } else if (stage_ == kCounting) {
    AddTracked();
  } else if (stage_ == kHeldOutside) {
    AddHeldOutside();
  } else if (stage_ == kGarbage) {
    AddGarbage();
  }
}

bool Search::TakeNext() {
  if (Queue& queue = queues_[stage_]; queue.first != 0) {
    const uint32_t number = std::exchange(queue.first, objects_[queue.first].next);
    Commit();
    Expand(number);
    return true;
  }
  if (stage_ < kGraphs || graphs_.size() == 0) return false;
  std::pop_heap(graphs_.begin(), graphs_.end());
  graphs_.Shrink(graphs_.size() - 1);
  Commit();
  ReachNode(graphs_.end()->node, graphs_.end()->tensor);
  return true;
}

void Search::Enqueue(uint32_t number, Stage stage) {
  if (number == 0) return;
  Queue& queue = queues_[std::max(stage, stage_)];
  objects_[number].next = 0;
  (queue.first == 0 ? queue.first : objects_[queue.last].next) = number;
  queue.last = number;
}

Search::TypeFacts Search::FactsOf(Object object) {
  const Object type = PythonHeap::TypeOf(object);
  TypeFacts& known = types_[Mix(reinterpret_cast<uintptr_t>(type), 0) % types_.size()];
  if (known.type == type) return known;
  TypeFacts facts{type};
  if (const int tensor = torch_.OffsetOfTensor(type)) {
    facts = {type, TypeFacts::kTensor, static_cast<uint8_t>(tensor)};
  } else if (const int storage = torch_.OffsetOfStorage(type)) {
    facts = {type, TypeFacts::kStorage, static_cast<uint8_t>(storage)};
  } else if (PythonHeap::Has(object, PythonHeap::kIsType)) {
    facts.kind = TypeFacts::kClass;
  } else if (PythonHeap::Is(object, "traceback")) {
    facts.kind = TypeFacts::kTraceback;
  } else if (PythonHeap::Is(object, "numpy.ndarray")) {
    facts.kind = TypeFacts::kArray;
  } else if (PythonHeap::Has(object, PythonHeap::kIsTracked) &&
             PythonHeap::TraverseOfType(type) != nullptr) {
    facts.kind = python_.IsTraversedByPython(type) ? TypeFacts::kPlain : TypeFacts::kExtension;
  }
  return known = facts;
}

uint32_t Search::AddRoot(Object key, Role role, bool is_users, Stage stage) {
  if (key == nullptr || objects_.Find(key) != 0) return 0;
  const uint32_t number = objects_.Add({.key = key, .role = role, .is_users = is_users});
  Enqueue(number, stage);
  return number;
}

void Search::AddModules(bool users) {
  python_.ForEachItem(python_.modules(), [&](Object /*name*/, Object module) {
    const Object globals = python_.DictOf(module);
    if (!PythonHeap::Has(globals, PythonHeap::kIsDict) || objects_.Find(globals) != 0) return;
    if (users || (python_.Ascii(python_.ItemOf(globals, "__name__")) != "__main__" &&
                  !python_.IsUsersFile(python_.ItemOf(globals, "__file__"))))
      AddRoot(globals, Role::kGlobals, users, users ? kUsers : kLibraries);
  });
}

void Search::AddFrame(Object frame) {
  const bool is_users =
      python_.IsUsersFile(Field<Object>(python_.CodeOf(frame), python_.frames().code_file));
  if (is_users)
    AddRoot(Field<Object>(frame, python_.layout().frame_globals), Role::kGlobals, true, kUsers);
  AddRoot(frame, Role::kFrame, is_users, is_users ? kUsers : kLibraryFrames);
}

// Outer frames go first, since an inner one mostly has the same things under a parameter's name.
void Search::AddThreads() {
  for (Object thread = python_.FirstThread(); thread != nullptr;
       thread = python_.NextThread(thread))
    AddRoot(thread, Role::kThread, true, kUsers);
  for (Object thread = python_.FirstThread(); thread != nullptr;
       thread = python_.NextThread(thread)) {
    std::array<Object, 1024> frames;
    size_t depth = 0;
    python_.ForEachFrame(thread, [&](Object frame) { frames[depth++ % frames.size()] = frame; });
    for (size_t i = 0; i < std::min(depth, frames.size()); ++i)
      AddFrame(frames[(depth - 1 - i) % frames.size()]);
  }
}

// At a prompt, the last exception does keep its frames. In a script it has only ended the program.
void Search::AddLastException() {
  const Object module = python_.ItemOf(python_.modules(), "sys");
  const Object sys = module != nullptr ? python_.DictOf(module) : nullptr;
  Object traceback = python_.ItemOf(sys, "last_traceback");
  if (!options_.is_at_exit || python_.ItemOf(sys, "ps1") != nullptr) {
    if (const uint32_t number = objects_.Find(sys)) Reach(traceback, number);
    return;
  }
  for (; PythonHeap::Is(traceback, "traceback");
       traceback = Field<Object>(traceback, kTracebackNext)) {
    const Object frame = python_.FrameIn(Field<Object>(traceback, kTracebackFrame));
    if (python_.CodeOf(frame) != nullptr) AddFrame(frame);
  }
}

void Search::AddTracked() {
  std::array<const uintptr_t*, 8> heads{};
  for (const uintptr_t* head : std::span(heads).first(python_.FindLists(heads))) {
    const auto next = [](const uintptr_t* link) {
      return reinterpret_cast<const uintptr_t*>(*link & ~uintptr_t{3});
    };
    for (const uintptr_t* link = next(head); link != head; link = next(link)) {
      const Object object = link + 2;
      if (objects_.Find(object) == 0)
        Enqueue(objects_.Add({.key = object, .is_reached = false}), kCounting);
    }
  }
}

void Search::AddHeldOutside() {
  const auto take = [this](uint32_t number, uint32_t parent) {
    Visited& visited = objects_[number];
    if (visited.is_reached || PythonHeap::ReferencesTo(visited.key) <= visited.count) return;
    const TypeFacts facts = FactsOf(visited.key);
    // PyTorch itself refers to a tensor that has views, though both may be garbage.
    if (facts.offset != 0 && parent == 0) return;
    visited.is_reached = true;
    visited.parent = parent;
    AddWayTo(visited.key, facts, {0, number}, true);
    Enqueue(number, kHeldOutside);
  };
  // A slot of a frame's operands may be stale, so it counts only for an object that is known to
  // live.
  for (uint32_t frame = 1; frame <= objects_.size(); ++frame) {
    if (objects_[frame].role != Role::kFrame) continue;
    const Object code = python_.CodeOf(objects_[frame].key);
    const size_t first = python_.CountLocals(code);
    for (size_t i = first; i < first + Field<uint32_t>(code, python_.layout().code_stack_size);
         ++i) {
      if (const uint32_t number = objects_.Find(python_.SlotOf(objects_[frame].key, i)))
        take(number, frame);
    }
  }
  for (uint32_t number = 1; number <= objects_.size(); ++number) take(number, 0);
}

void Search::AddGarbage() {
  for (uint32_t number = 1; number <= objects_.size(); ++number) {
    const Visited& visited = objects_[number];
    const TypeFacts facts = visited.is_reached ? TypeFacts() : FactsOf(visited.key);
    if (facts.offset == 0) continue;
    AddWayTo(visited.key, facts, {0, number}, visited.parent != 0);
    if (facts.kind == TypeFacts::kTensor)
      AddGraph(torch_.NodeOf(Field<Object>(visited.key, facts.offset)), number);
  }
}

void Search::Reach(Object object, uint32_t parent) {
  if (object == nullptr) return;
  const TypeFacts facts = FactsOf(object);
  if (facts.kind == TypeFacts::kLeaf) return;
  if (facts.kind == TypeFacts::kArray) return Reach(Field<Object>(object, kArrayBase), parent);
  uint32_t number = objects_.Find(object);
  if (stage_ == kCounting) {
    if (number == 0 || objects_[number].is_reached) return;
    if (objects_[number].count++ == 0) objects_[number].parent = parent;
    return;
  }

  const bool is_first = number == 0 || !objects_[number].is_reached;
  AddWayTo(object, facts, {0, parent, object}, is_first);
  if (!is_first) return;
  if (number == 0) {
    number = objects_.Add({object, parent});
  } else {
    objects_[number] = {object, parent};
  }
  const bool is_others_class =
      facts.kind == TypeFacts::kClass && objects_[parent].role != Role::kGlobals;
  Enqueue(number, is_others_class                       ? kLibraries
                  : facts.kind == TypeFacts::kTraceback ? kTracebacks
                                                        : stage_);
}

void Search::ReachNode(Object node, uint32_t parent) {
  if (node != nullptr && objects_.Find(node) == 0)
    Enqueue(objects_.Add({.key = node, .parent = parent, .role = Role::kNode}), stage_);
}

void Search::Expand(uint32_t number) {
  const Object object = objects_[number].key;
  const Role role = objects_[number].role;
  if (role == Role::kNode) return ExpandNode(number);
  if (role == Role::kFrame) {
    const Object code = python_.CodeOf(object);
    const size_t arguments = Field<uint32_t>(code, python_.frames().code_arguments);
    const size_t count = stage_ == kArguments ? arguments : python_.CountLocals(code);
    if (stage_ == kUsers) Enqueue(number, kArguments);
    for (size_t i = stage_ == kUsers ? arguments : 0; i < count; ++i)
      Reach(python_.SlotOf(object, i), number);
  } else if (role == Role::kThread) {
    const HeapLayout& layout = python_.layout();
    for (auto entry = Field<Object>(object, layout.thread_exceptions); entry != nullptr;
         entry = Field<Object>(entry, layout.exception_previous))
      Reach(Field<Object>(entry, layout.exception_value), number);
  } else if (const TypeFacts facts = FactsOf(object); facts.kind == TypeFacts::kClass) {
    Reach(python_.DictOf(object), number);
  } else if (facts.kind >= TypeFacts::kTensor) {
    ExpandExtension(number, facts);
  } else if (facts.kind != TypeFacts::kLeaf && facts.kind != TypeFacts::kArray) {
    Traverse(number);
  }
}

// This is the function that Python's cycle collector calls, which may only list the references.
void Search::Traverse(uint32_t number) {
  struct Progress {
    Search& search;
    uint32_t parent;
    size_t left;
  } progress{
      *this, number,
      stage_ < kLargeContainers && objects_[number].role == Role::kObject ? kFirstItems : SIZE_MAX};
  const auto visit = [](Object child, void* erased) {
    auto& state = *static_cast<Progress*>(erased);
    state.search.Reach(child, state.parent);
    return --state.left == 0 ? 1 : 0;
  };
  const Object object = objects_[number].key;
  if (PythonHeap::TraverseOfType(PythonHeap::TypeOf(object))(object, visit, &progress) != 0)
    Enqueue(number, kLargeContainers);
}

void Search::ExpandExtension(uint32_t number, TypeFacts facts) {
  const Object object = objects_[number].key;
  const Object dict = python_.DictOf(object);
  Reach(dict, number);
  python_.ForEachAttribute(object, [&](Name name, Object value) {
    if (name.text != nullptr || dict == nullptr) Reach(value, number);
  });
  if (facts.kind == TypeFacts::kTensor)
    Reach(Field<Object>(object, facts.offset + 8), number);  // Its hooks.
  if (stage_ == kCounting) return;

  if (facts.kind == TypeFacts::kTensor) {
    const auto tensor = Field<Object>(object, facts.offset);
    AddGraph(torch_.NodeOf(tensor), number);
    AddGraph(torch_.NodeOf(torch_.GradientOf(tensor)), number);
  } else if (facts.kind == TypeFacts::kExtension && torch_.knows_graphs()) {
    // A grad_fn of C++'s has a static type that is named for its node.
    const std::string_view type = PythonHeap::NameOfType(facts.type);
    if (!PythonHeap::Has(object, PythonHeap::kIsHeapType) &&
        type.find("Backward") != std::string_view::npos && type.find('.') == std::string_view::npos)
      AddGraph(Field<Object>(object, kNodeOfPythonNode), number);
    torch_.ForEachSaved(torch_.WordsOfContext(object), [&](Object saved) {
      AddWay({0, number}, torch_.StorageOf(saved), FoundBlock::kAll);
    });
  }
}

void Search::ExpandNode(uint32_t number) {
  const Object node = objects_[number].key;
  const auto add = [&](Object tensor) {
    AddWay({0, number}, torch_.StorageOf(tensor), FoundBlock::kAll);
  };
  torch_.ForEachEdge(node, [&](Object next) { ReachNode(next, number); });
  torch_.ForEachSaved(torch_.WordsOfNode(node), add);
  add(torch_.LeafOf(node));
  Reach(torch_.ContextOf(node), number);
}

void Search::AddWay(Way way, Object storage, uint64_t elements) {
  const Object block = torch_.BlockOf(storage);
  if (block == nullptr) return;
  way.block = blocks_.Find(block);
  if (way.block == 0) way.block = blocks_.Add({block});
  if (way.block == 0) return;
  uint64_t& sum = blocks_[way.block].elements;
  sum += std::min(elements, FoundBlock::kAll - sum);
  ways_.Add(way);
}

// A tensor's elements count only once, however many ways lead to it.
void Search::AddWayTo(Object object, TypeFacts facts, Way way, bool is_first) {
  if (facts.offset == 0) return;
  const auto inner = Field<Object>(object, facts.offset);
  if (facts.kind == TypeFacts::kStorage) return AddWay(way, inner, is_first ? FoundBlock::kAll : 0);
  if (!torch_.IsTensor(inner)) return;
  const uint64_t elements = TorchHeap::CountElements(inner);
  AddWay(way, torch_.StorageOf(inner), !is_first ? 0 : elements != 0 ? elements : FoundBlock::kAll);
  way.is_gradient = true;
  AddWay(way, torch_.StorageOf(torch_.GradientOf(inner)), FoundBlock::kAll);
}

void Search::AddGraph(Object node, uint32_t tensor) {
  if (node != nullptr && torch_.CanRead(node) && graphs_.Add({torch_.NumberOf(node), node, tensor}))
    std::push_heap(graphs_.begin(), graphs_.end());
}

}  // namespace vramtrace::shim::keepers
