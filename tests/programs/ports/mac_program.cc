// Never run: the tests look up the addresses of its calls.
#include <unistd.h>

namespace solver {

[[gnu::always_inline]] inline void Inlined() {
  getpid();  // The innermost line.
}

template <typename T>
void Step(T /*size*/) {
  Inlined();  // The line that it is inlined into.
}

}  // namespace solver

int main() {
  solver::Step(1.0F);
  return 0;
}
