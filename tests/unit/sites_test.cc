#include "replay/sites.h"

#include <gtest/gtest.h>

#include "symbols/names.h"

namespace vramtrace {
namespace {

struct NativeFrame {
  std::string module;
  std::string function;
  std::string file{};
};

// The file of the chosen frame, or its function. Stacks are innermost first.
std::string Chosen(const std::vector<NativeFrame>& native,
                   const std::vector<std::string>& python = {}) {
  Catalog catalog;
  Event event;
  uint32_t frames = 0;
  uint64_t owner = 0;
  for (auto frame = native.rbegin(); frame != native.rend(); ++frame) {
    catalog.Add(Module{frame->module, ""});
    catalog.Add(AddressSymbols{++owner, 1, {{frame->function, frame->file, 1}}});
    catalog.Add(Frame{event.native_stack, FrameKind::kNative, owner, 1});
    event.native_stack = ++frames;
  }
  owner = 0;
  for (auto file = python.rbegin(); file != python.rend(); ++file) {
    catalog.Add(Code{*file, "f"});
    catalog.Add(Frame{event.python_stack, FrameKind::kPython, ++owner, 1});
    event.python_stack = ++frames;
  }
  Sites sites(catalog, UserCode());
  const Symbol& symbol = sites[sites.OriginOf(event).site].symbol;
  return symbol.file.empty() ? symbol.function : symbol.file;
}

TEST(Sites, SkipInstalledAndGeneratedPython) {
  EXPECT_EQ(Chosen({}, {"/v/lib/python3.12/site-packages/torch/a.py", "/tmp/torchinductor_me/b.py",
                        "<string>", "<frozen importlib._bootstrap>", "/usr/lib/python3/c.py",
                        "/usr/src/app/model.py", "/usr/src/app/train.py"}),
            "/usr/src/app/model.py");
}

TEST(Sites, WithoutUserCodeTakeTheInnermostFrameThatHasAName) {
  EXPECT_EQ(Chosen({}, {"/v/site-packages/a.py", "/v/site-packages/b.py"}),
            "/v/site-packages/a.py");
  EXPECT_EQ(Chosen({{"/usr/lib/libnccl.so.2", ""}, {"/usr/lib/libnccl.so.2", "ncclInit"}}),
            "ncclInit");
}

TEST(Sites, PlacePythonBetweenAnExtensionAndAnEmbedder) {
  const NativeFrame extension{"/me/ext.so", "Forward", "/me/ext.cc"};
  const NativeFrame interpreter{"/me/.pyenv/lib/libpython3.11.so", "PyObject_Call",
                                "/tmp/build/call.c"};
  const NativeFrame embedder{"/me/app", "main", "/me/app.cc"};
  EXPECT_EQ(Chosen({extension, interpreter, embedder}, {"/me/a.py"}), "/me/ext.cc");
  EXPECT_EQ(Chosen({interpreter, embedder}, {"/me/a.py"}), "/me/a.py");
  EXPECT_EQ(Chosen({interpreter, embedder}, {"/usr/lib/python3.11/a.py"}), "/me/app.cc");
}

TEST(Sites, SkipAStaticRuntimeAndVendoredThrust) {
  EXPECT_EQ(Chosen({{"/me/app", "libcudart_static_4d8b"},
                    {"/me/app", "cudaMalloc"},
                    {"/me/app", "thrust::malloc"},
                    {"/me/app", "Solve"}}),
            "Solve");
  EXPECT_EQ(Chosen({{"/me/app", "thrust::malloc", "/me/third_party/thrust/m.h"},
                    {"/me/app", "main", "/me/thrust/main.cu"}}),
            "/me/thrust/main.cu");
}

TEST(ShortFunctionName, KeepsTheQualifiedNameAlone) {
  EXPECT_EQ(ShortFunctionName("f"), "f");
  EXPECT_EQ(ShortFunctionName("step.isra.0"), "step");
  EXPECT_EQ(ShortFunctionName("_ZN6Solver4StepIfEEvi"), "Solver::Step");
  EXPECT_EQ(ShortFunctionName("_ZNK4GridIdE4sizeEv"), "Grid::size");
  EXPECT_EQ(ShortFunctionName("_ZN12_GLOBAL__N_15CycleEPv.cold"), "Cycle");
  EXPECT_EQ(ShortFunctionName("_ZN4GridD2Ev"), "Grid::~Grid");
  EXPECT_EQ(ShortFunctionName("_ZN4GridlsEi"), "Grid::operator<<");
  EXPECT_EQ(ShortFunctionName("_ZN4GridnwEm"), "Grid::operator new");
  EXPECT_EQ(ShortFunctionName("_ZZ4mainENKUlvE_clEv"), "main::{lambda#1}::operator()");
  EXPECT_EQ(ShortFunctionName("_ZSt11make_uniqueIiJEESt10unique_ptrIT_EDpOT0_"),
            "std::make_unique");
}

}  // namespace
}  // namespace vramtrace
