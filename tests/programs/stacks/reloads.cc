// Obeys "load LIBRARY" and "FUNCTION BYTES" from standard input, and answers each with the address
// of the library's first function. Loading unloads the library before it.
#include <dlfcn.h>

#include <iostream>
#include <string>

int main() {
  // The runtime stays, so that the next library can take the place of the last.
  dlopen("libcudart.so.12", RTLD_NOW | RTLD_GLOBAL);
  void* library = nullptr;
  for (std::string verb, object; std::cin >> verb >> object;) {
    if (verb == "load") {
      if (library != nullptr) dlclose(library);
      library = dlopen(object.c_str(), RTLD_NOW);
      if (library == nullptr) return 1;
    } else {
      reinterpret_cast<void (*)(size_t)>(dlsym(library, verb.c_str()))(std::stoul(object));
    }
    std::cout << dlsym(library, "Early") << '\n' << std::flush;
  }
  return 0;
}
