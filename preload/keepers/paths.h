// Names the ways that a search found, and gives each block the path that the user is likeliest to
// know. Equal paths are one. It runs in the child, and copies every name, so that nothing else need
// read the program's objects. It reads no key of a dict, unless that is an attribute's or a
// variable's name.
#pragma once

#include <array>
#include <utility>

#include "keepers/search.h"
#include "protocol/records.h"

namespace vramtrace::shim::keepers {

using protocol::StepKind;

struct PathStep {
  // How a path holds its block, from the weakest claim to the strongest.
  enum Claim : uint8_t { kBareTensor, kGarbage, kNative, kGraph, kTraceback, kLibrary, kUsers };

  // A leak is in a container or an attribute, and the variable that also has its newest block is
  // not to blame.
  int rank() const {
    return claim << 3 | (is_weight ? 4 : 0) | (has_items ? 2 : 0) | (depth > 1 ? 1 : 0);
  }

  Object key;
  protocol::KeeperStepHead head;
  uint16_t text_size = 0;
  uint8_t depth = 0;
  Claim claim = kUsers;
  bool has_items = false;
  bool is_weight = false;
  bool is_last = false;  // Whatever follows is folded into it.
  Name name = {};
  uint32_t id = 0;  // In the trace.
  std::array<char, 768> text = {};
};

class Paths {
 public:
  Paths(const PythonHeap& python, const Search& search, Arena& arena, uint32_t most_objects)
      : python_(python), search_(search), steps_(arena, 1 << 13), climbed_(arena, most_objects) {}

  // After a fault it goes on with the next way.
  void Run();

  const Table<PathStep>& steps() const { return steps_; }

 private:
  struct Place {
    Name scope;
    Object file;
    uint32_t line;
  };

  // Paths are numbers of steps. 0 is none, as when the table is full.
  uint32_t PathOf(uint32_t number);
  void NameCycle(std::span<const uint32_t> cycle);
  uint32_t Extend(uint32_t path, const Visited& parent, Visited& child);
  uint32_t FromRoot(const Visited& root, Object child);
  uint32_t FromObject(uint32_t path, const Visited& parent, Visited& child);
  uint32_t FromFunction(uint32_t path, Object function, Object child);
  uint32_t ToAttribute(uint32_t path, Object owner, Name name, Visited& child);
  uint32_t Add(uint32_t path, StepKind kind, Name name, const Place& place,
               PathStep::Claim claim = PathStep::kUsers, bool is_weight = false);

  Object FileOfModule(Object globals) const;
  Place PlaceOfCode(Object code) const;
  Place PlaceOfClass(Object type);
  Name NameOfLocal(Object frame, Object value) const;
  Object CodeOfFunction(Object function) const {
    return Field<Object>(function, python_.layout().function_code);
  }

  const PythonHeap& python_;
  const Search& search_;
  Table<PathStep> steps_;
  List<uint32_t> climbed_;
  std::array<std::pair<Object, Place>, 64> classes_ = {};  // Finding a module is slow.
  uint32_t next_way_ = 0;
  bool has_begun_ = false;
};

}  // namespace vramtrace::shim::keepers
