// Leaves orphans behind, and waits until they are gone: by reaping them, if it is PID 1. It then
// waits for SIGTERM.
#include <unistd.h>

#include <csignal>

#include "allocate.h"

int main() {
  alarm(60);
  std::signal(SIGALRM, _exit);
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  sigprocmask(SIG_BLOCK, &term, nullptr);
  Allocate(Expect("cuda:0", 3));
  std::fflush(stdout);

  const pid_t group = fork();
  if (group == 0) {
    setpgid(0, 0);
    for (int i = 0; i < 3 && fork() != 0;) ++i;
    _exit(0);
  }
  while (wait(nullptr) > 0) {
  }
  while (kill(-group, 0) == 0) usleep(1000);

  std::puts("ready");
  std::fflush(stdout);
  int number = 0;
  sigwait(&term, &number);
  Allocate(Expect("cuda:0", 5));
  return 3;
}
