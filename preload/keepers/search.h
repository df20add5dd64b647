// A breadth-first search of Python's heap and autograd's graphs, which notes how it came to each
// block. It goes in stages, so that the ways which the user would recognise are found first. It
// runs in the child, and after a fault it goes on with the next object.
#pragma once

#include <array>

#include "keepers/torch_heap.h"

namespace vramtrace::shim::keepers {

enum class Role : uint8_t {
  kObject,  // With no parent, only native code refers to it.
  kNode,    // Of an autograd graph.

  // The roots.
  kGlobals,
  kFrame,
  kThread,  // Its children are the exceptions that it is handling.

  // Dicts whose keys are names, and not data. They are told apart only when paths are named.
  kAttributes,
  kSubmodules,
  kWeights,
};

struct Visited {
  Object key;
  uint32_t parent = 0;  // For garbage, any object that refers to it.
  uint32_t next = 0;    // In its queue. Later, the first object of its cycle.
  uint32_t count = 0;   // References from objects that were not reached. Later, its path.
  Role role = Role::kObject;
  bool is_reached = true;
  bool is_users = false;  // Of a root.
};

struct FoundBlock {
  static constexpr uint64_t kAll = UINT64_MAX;

  Object key;
  uint64_t elements = 0;  // That its tensors reach.
  uint32_t path = 0;      // The best of those that have been named.
  uint32_t cycle = 0;
};

// One way to a block.
struct Way {
  uint32_t block;
  uint32_t from;            // The last visited object on it.
  Object tensor = nullptr;  // Null if that is the tensor itself, or a node.
  bool is_gradient = false;
};

class Search {
 public:
  struct Options {
    uint32_t most_objects;
    uint64_t enough_blocks;   // With so many found, it leaves out the stages after the graphs.
    bool is_at_exit = false;  // The frames of a fatal exception then count as running.
  };

  Search(const PythonHeap& python, const TorchHeap& torch, Arena& arena, const Options& options);

  void Run();

  bool has_walked_all() const {
    return stage_ == kEnd && !objects_.is_full() && !ways_.is_full() && !blocks_.is_full() &&
           torch_.knows_graphs();
  }
  const Table<Visited>& objects() const { return objects_; }
  const Table<FoundBlock>& blocks() const { return blocks_; }
  const List<Way>& ways() const { return ways_; }

 private:
  enum Stage : uint8_t {
    kUsers,      // The user's modules and frames.
    kArguments,  // Of the user's functions. Their callers mostly have a better name for them.
    kLibraryFrames,
    kTracebacks,
    kGraphs,
    kLargeContainers,  // Beyond their first items.
    kLibraries,        // Their modules and classes.
    kCounting,         // The references among all that is left.
    kHeldOutside,      // What has more references than were counted.
    kGarbage,
    kEnd,
  };

  struct TypeFacts {
    enum Kind : uint8_t {
      kLeaf,
      kPlain,
      kClass,
      kTraceback,
      kArray,
      kTensor,
      kStorage,
      kExtension
    };

    Object type = nullptr;
    Kind kind = kLeaf;
    uint8_t offset = 0;  // Of a tensor's or storage's C++ object.
  };

  struct Queue {
    uint32_t first = 0;
    uint32_t last = 0;
  };

  struct Graph {
    // The heap gives the oldest first. A newer one may lead through it, but does not keep it alone.
    bool operator<(const Graph& other) const { return number > other.number; }

    uint64_t number;
    Object node;
    uint32_t tensor;
  };

  void Begin();
  bool TakeNext();
  void Enqueue(uint32_t number, Stage stage);
  TypeFacts FactsOf(Object object);

  uint32_t AddRoot(Object key, Role role, bool is_users, Stage stage);
  void AddModules(bool users);
  void AddFrame(Object frame);
  void AddThreads();
  void AddLastException();
  void AddTracked();
  void AddHeldOutside();
  void AddGarbage();

  void Reach(Object object, uint32_t parent);
  void ReachNode(Object node, uint32_t parent);
  void Expand(uint32_t number);
  void ExpandNode(uint32_t number);
  void ExpandExtension(uint32_t number, TypeFacts facts);
  void Traverse(uint32_t number);
  void AddWay(Way way, Object storage, uint64_t elements);
  void AddWayTo(Object object, TypeFacts facts, Way way, bool is_first);
  void AddGraph(Object node, uint32_t tensor);

  const PythonHeap& python_;
  const TorchHeap& torch_;
  Options options_;
  Table<Visited> objects_;
  Table<FoundBlock> blocks_;
  List<Way> ways_;
  List<Graph> graphs_;
  std::array<Queue, kEnd> queues_ = {};
  std::array<TypeFacts, 256> types_ = {};
  Stage stage_ = kUsers;
  bool has_begun_ = false;
};

}  // namespace vramtrace::shim::keepers
