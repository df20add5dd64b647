#include "keepers/paths.h"

#include <algorithm>
#include <utility>

namespace vramtrace::shim::keepers {
namespace {

constexpr uint32_t kBeingNamed = UINT32_MAX;
constexpr uint32_t kHasNoName = UINT32_MAX - 1;
constexpr uint8_t kMostSteps = 24;
constexpr size_t kMostNameBytes = 128;

bool IsRoot(const Visited& visited) {
  return visited.role >= Role::kGlobals && visited.role <= Role::kThread;
}

}  // namespace

void Paths::Run() {
  const Table<Visited>& objects = search_.objects();
  if (!std::exchange(has_begun_, true)) {
    for (uint32_t number = 1; number <= objects.size(); ++number)
      objects[number].count = objects[number].next = 0;
  }
  for (const uint32_t number : climbed_) {
    if (objects[number].count == kBeingNamed) objects[number].count = kHasNoName;
  }
  while (next_way_ < search_.ways().size()) {
    const Way way = search_.ways()[next_way_++];
    Commit();
    uint32_t path = PathOf(way.from);
    Visited tensor{way.tensor};
    if (way.tensor != nullptr) path = Extend(path, objects[way.from], tensor);
    if (way.is_gradient) path = Add(path, StepKind::kAttribute, {.text = "grad"}, {});
    FoundBlock& block = search_.blocks()[way.block];
    if (path == 0 || (block.path != 0 && steps_[block.path].rank() >= steps_[path].rank()))
      continue;
    block.cycle = objects[way.from].next;
    block.path = path;
  }
}

// It climbs to the nearest object that has a path, and names those on the way back down.
uint32_t Paths::PathOf(uint32_t number) {
  const Table<Visited>& objects = search_.objects();
  const auto path_of = [&objects](uint32_t at) {
    return objects[at].count >= kHasNoName ? 0 : objects[at].count;
  };
  climbed_.Shrink(0);
  uint32_t top = number;
  for (; top != 0 && objects[top].count == 0 && !IsRoot(objects[top]); top = objects[top].parent) {
    objects[top].count = kBeingNamed;
    climbed_.Add(top);
  }
  if (top != 0 && objects[top].count == kBeingNamed) {
    NameCycle({std::find(climbed_.begin(), climbed_.end(), top), climbed_.end()});
  }
  for (uint32_t i = climbed_.size(); i-- > 0;) {
    Visited& child = objects[climbed_[i]];
    if (child.count != kBeingNamed) continue;
    uint32_t path = 0;
    if (child.parent != 0) {
      path = Extend(path_of(child.parent), objects[child.parent], child);
      child.next = objects[child.parent].next;
    } else {
      path =
          Add(0, StepKind::kNative, {.text = PythonHeap::NameOfType(PythonHeap::TypeOf(child.key))},
              {}, child.is_reached ? PathStep::kNative : PathStep::kBareTensor);
    }
    child.count = path != 0 ? path : kHasNoName;
  }
  return path_of(number);
}

// Each object of `cycle` is referred to by the next. It is named from a function or from an
// instance of a class, since the user wrote those.
void Paths::NameCycle(std::span<const uint32_t> cycle) {
  const Table<Visited>& objects = search_.objects();
  const auto head =
      std::min_element(cycle.begin(), cycle.end(), [&objects](uint32_t a, uint32_t b) {
        const auto order = [&objects](uint32_t number) {
          const Object object = objects[number].key;
          const bool is_written = PythonHeap::Is(object, "function") ||
                                  PythonHeap::Has(object, PythonHeap::kIsHeapType);
          return std::pair(!is_written,
                           std::string_view(PythonHeap::NameOfType(PythonHeap::TypeOf(object))));
        };
        return order(a) < order(b);
      });
  const auto start = static_cast<size_t>(head - cycle.begin());
  const auto after_head = [&](size_t steps) -> Visited& {
    return objects[cycle[(start + cycle.size() - steps % cycle.size()) % cycle.size()]];
  };

  const Object object = objects[*head].key;
  const Place place =
      PythonHeap::Is(object, "function")
          ? PlaceOfCode(CodeOfFunction(object))
          : Place{{.text = PythonHeap::NameOfType(PythonHeap::TypeOf(object))}, nullptr, 0};
  uint32_t path =
      Add(0, StepKind::kCycle, place.scope, {{}, place.file, place.line}, PathStep::kGarbage);
  for (size_t i = 0; i < cycle.size(); ++i) path = Extend(path, after_head(i), after_head(i + 1));
  path = Add(path, StepKind::kCycleEnd, {}, {});
  for (size_t i = 0; i < cycle.size(); ++i) {
    after_head(i).count = path != 0 ? path : kHasNoName;
    after_head(i).next = *head;
    if (i + 1 < cycle.size()) path = Extend(path, after_head(i), after_head(i + 1));
  }
}

uint32_t Paths::Extend(uint32_t path, const Visited& parent, Visited& child) {
  if (IsRoot(parent)) {
    path = FromRoot(parent, child.key);
  } else if (path == 0) {
    return 0;
  } else if (child.role == Role::kNode) {
    return Add(path, StepKind::kGraph, {}, {}, PathStep::kGraph);
  } else if (!steps_[path].is_last && parent.role != Role::kNode &&
             !PythonHeap::Is(child.key, "traceback")) {
    return FromObject(path, parent, child);
  }
  return child.role != Role::kNode && PythonHeap::Is(child.key, "traceback")
             ? Add(path, StepKind::kTraceback, {}, {}, PathStep::kTraceback)
             : path;
}

uint32_t Paths::FromRoot(const Visited& root, Object child) {
  const PathStep::Claim claim = root.is_users ? PathStep::kUsers : PathStep::kLibrary;
  if (root.role == Role::kThread) return Add(0, StepKind::kHandled, {}, {});
  if (root.role == Role::kFrame)
    return Add(0, StepKind::kLocal, NameOfLocal(root.key, child),
               PlaceOfCode(python_.CodeOf(root.key)), claim);
  const Object name = python_.NameIn(root.key, child);
  const Object module = python_.ItemOf(root.key, "__name__");
  const Place place{
      {python_.Ascii(module) == "__main__" ? nullptr : module}, FileOfModule(root.key), 0};
  return name != nullptr ? Add(0, StepKind::kGlobal, {name}, place, claim) : 0;
}

uint32_t Paths::FromObject(uint32_t path, const Visited& parent, Visited& child) {
  const Object object = parent.key;
  const Object owner = parent.parent != 0 ? search_.objects()[parent.parent].key : nullptr;
  if (const Object key =
          parent.role >= Role::kAttributes ? python_.NameIn(object, child.key) : nullptr) {
    if (parent.role == Role::kAttributes) return ToAttribute(path, owner, {key}, child);
    const std::string_view text = python_.Ascii(key);
    const bool is_numbered =
        !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
    return Add(path, is_numbered ? StepKind::kLayer : StepKind::kAttribute,
               {is_numbered ? nullptr : key}, {}, PathStep::kUsers, parent.role == Role::kWeights);
  }
  if (PythonHeap::Is(object, "cell")) return path;
  if (child.key == python_.DictOf(object)) {
    child.role = Role::kAttributes;
    return path;
  }
  if (PythonHeap::Is(object, "function")) return FromFunction(path, object, child.key);

  const bool has_object_as_owner =
      owner != nullptr && search_.objects()[parent.parent].role == Role::kObject;
  if (has_object_as_owner && PythonHeap::Is(owner, "function") &&
      Field<Object>(owner, python_.layout().function_closure) == object) {
    // The free variables are the last of a function's locals.
    const std::span<const Object> cells = python_.ItemsOf(object);
    const Object code = CodeOfFunction(owner);
    const auto from_end =
        static_cast<size_t>(cells.end() - std::find(cells.begin(), cells.end(), child.key));
    return Add(path, StepKind::kClosure,
               {python_.NameOfLocal(code, python_.CountLocals(code) - from_end)},
               PlaceOfCode(code));
  }
  if (const Object frame = python_.FrameIn(object)) {
    if (child.key == frame) return path;
    if (const Name name = NameOfLocal(frame, child.key)) {
      // How an event loop holds the user's coroutine is of no interest.
      const Place place = PlaceOfCode(python_.CodeOf(frame));
      const bool is_root =
          steps_[path].claim == PathStep::kLibrary && python_.IsUsersFile(place.file);
      return is_root ? Add(0, StepKind::kLocal, name, place)
                     : Add(path, StepKind::kSuspended, name, place);
    }
  }
  Name attribute;
  python_.ForEachAttribute(object, [&](Name name, Object value) {
    if (value == child.key && !attribute) attribute = name;
  });
  if (attribute) return ToAttribute(path, object, attribute, child);

  const Object type = PythonHeap::TypeOf(object);
  const bool is_container =
      PythonHeap::Has(object, PythonHeap::kIsList | PythonHeap::kIsTuple | PythonHeap::kIsDict) ||
      python_.FindBase(type, "set") != nullptr || python_.FindBase(type, "frozenset") != nullptr ||
      python_.FindBase(type, "collections.deque") != nullptr;
  if (is_container) return Add(path, StepKind::kItem, {}, {});
  return Add(path, StepKind::kInside, {.text = PythonHeap::NameOfType(type)}, {});
}

uint32_t Paths::FromFunction(uint32_t path, Object function, Object child) {
  const int closure = python_.layout().function_closure;
  if (child == Field<Object>(function, closure)) return path;
  const char* name = child == Field<Object>(function, closure - 16)  ? "__defaults__"
                     : child == Field<Object>(function, closure - 8) ? "__kwdefaults__"
                                                                     : nullptr;
  return name != nullptr ? Add(path, StepKind::kAttribute, {.text = name}, {})
                         : Add(path, StepKind::kInside, {.text = "function"}, {});
}

// A module's children and weights are written as its attributes, and not by the dicts that have
// them.
uint32_t Paths::ToAttribute(uint32_t path, Object owner, Name name, Visited& child) {
  const std::string_view text = python_.Ascii(name.string);
  const Object type =
      PythonHeap::Has(owner, PythonHeap::kIsType) ? owner : PythonHeap::TypeOf(owner);
  if ((text == "_modules" || text == "_parameters" || text == "_buffers") &&
      PythonHeap::Has(child.key, PythonHeap::kIsDict) &&
      python_.FindBase(type, "Module") != nullptr) {
    child.role = text == "_modules" ? Role::kSubmodules : Role::kWeights;
    return path;
  }
  return Add(path, StepKind::kAttribute, name, PlaceOfClass(type));
}

uint32_t Paths::Add(uint32_t path, StepKind kind, Name name, const Place& place,
                    PathStep::Claim claim, bool is_weight) {
  if (path == 0 && kind > StepKind::kNative) return 0;
  const PathStep none{};
  const PathStep& before = path != 0 ? steps_[path] : none;
  // A linked list repeats its attribute.
  const bool repeats = kind == StepKind::kAttribute && before.head.kind == kind &&
                       before.name.string == name.string && before.name.text == name.text;
  const bool is_ending = kind == StepKind::kCycleEnd ||
                         (kind >= StepKind::kTraceback && before.head.kind < StepKind::kTraceback);
  if (repeats || ((before.is_last || before.depth >= kMostSteps) && !is_ending)) return path;

  Key key{path, static_cast<uint64_t>(kind) << 8 | claim};
  for (const Object part :
       {name.string, Object{name.text}, place.scope.string, Object{place.scope.text}, place.file})
    key.Absorb(reinterpret_cast<uintptr_t>(part));
  if (const uint32_t known = steps_.Find(reinterpret_cast<Object>(key.low))) return known;

  PathStep step{reinterpret_cast<Object>(key.low), {path, kind, place.line, 0, 0}};
  const auto write = [&](Name part, size_t most) {
    const auto size = static_cast<uint16_t>(
        python_.Write(part, std::span(step.text).subspan(step.text_size, most)));
    step.text_size += size;
    return size;
  };
  step.head.name_size = write(name, kMostNameBytes);
  step.head.scope_size = write(place.scope, kMostNameBytes);
  write({place.file}, step.text.size() - step.text_size);
  step.depth = before.depth + 1;
  step.claim = std::min(before.claim, claim);
  step.has_items = before.has_items || kind == StepKind::kItem || kind == StepKind::kInside;
  step.is_weight = before.is_weight || is_weight;
  step.is_last =
      kind >= StepKind::kTraceback ||
      std::string_view(step.text.data(), step.head.name_size) == "functools._lru_cache_wrapper";
  step.name = name;
  return steps_.Add(step);
}

// Python takes __file__ away from a script that has ended, but its loader still has the path.
Object Paths::FileOfModule(Object globals) const {
  Object file = python_.ItemOf(globals, "__file__");
  const Object loader = python_.ItemOf(globals, "__loader__");
  if (file != nullptr || !PythonHeap::Is(loader, "SourceFileLoader")) return file;
  file = python_.ItemOf(python_.DictOf(loader), "path");
  python_.ForEachAttribute(loader, [&](Name name, Object value) {
    if (file == nullptr && python_.Ascii(name.string) == "path") file = value;
  });
  return file;
}

Paths::Place Paths::PlaceOfCode(Object code) const {
  const PythonLayout& layout = python_.frames();
  return {{Field<Object>(code, layout.code_name)},
          Field<Object>(code, layout.code_file),
          Field<uint32_t>(code, layout.code_first_line)};
}

Paths::Place Paths::PlaceOfClass(Object type) {
  auto& known = classes_[Mix(reinterpret_cast<uintptr_t>(type), 0) % classes_.size()];
  if (known.first == type) return known.second;
  const std::string_view name = python_.Ascii(python_.ItemOf(python_.DictOf(type), "__module__"));
  const Object module = name.empty() ? nullptr : python_.ItemOf(python_.modules(), name);
  known = {type,
           {{.text = PythonHeap::NameOfType(type)},
            module != nullptr ? FileOfModule(python_.DictOf(module)) : nullptr,
            0}};
  return known.second;
}

Name Paths::NameOfLocal(Object frame, Object value) const {
  const Object code = python_.CodeOf(frame);
  for (size_t i = 0; code != nullptr && python_.NameOfLocal(code, i) != nullptr; ++i) {
    if (python_.SlotOf(frame, i) == value) return {python_.NameOfLocal(code, i)};
  }
  return {};
}

}  // namespace vramtrace::shim::keepers
