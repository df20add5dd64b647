/* Prints NAMES, and runs its arguments if it has any. */
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  puts(NAMES);
  fflush(stdout);
  return argc > 1 ? execv(argv[1], argv + 1) : 3;
}
