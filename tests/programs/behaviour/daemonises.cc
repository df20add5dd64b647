// Goes into the background in the classic way. The daemon keeps standard output alone.
#include <unistd.h>

#include <fstream>

#include "allocate.h"

int main() {
  AllocateInPool(Expect("cuda:0", 3));
  std::ofstream("made-before") << "mine";
  std::fflush(stdout);
  if (fork() != 0) return 0;
  setsid();
  if (fork() != 0) _exit(0);
  Must(chdir("/"));
  close(STDIN_FILENO);
  closefrom(STDERR_FILENO);
  Must(clearenv());
  Allocate(Expect("cuda:0", 5));
  return 0;
}
