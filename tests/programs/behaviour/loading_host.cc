// loading_host now|lazy|namespace|unused LIBRARY: binds a library deeply, or in a namespace of its
// own, and unless it is `unused` runs it. Only this program's RUNPATH leads to the library.
#include <dlfcn.h>

#include <string_view>

#include "../expect.h"

extern "C" const char* Owner() { return "the host"; }

int main(int /*argc*/, char** argv) {
  const std::string_view how = argv[1];
  const int flags = (how == "lazy" ? RTLD_LAZY : RTLD_NOW) | RTLD_DEEPBIND;
  Must(dlopen("libabsent.so", flags) != nullptr);
  std::puts(dlerror());
  void* library =
      how == "namespace" ? dlmopen(LM_ID_NEWLM, argv[2], RTLD_NOW) : dlopen(argv[2], flags);
  Must(library == nullptr);
  if (how == "unused") return 0;
  auto* run = reinterpret_cast<void (*)()>(dlsym(library, "Run"));
  Must(dlerror() != nullptr);
  std::fflush(stdout);
  run();
  return dlclose(library);
}
