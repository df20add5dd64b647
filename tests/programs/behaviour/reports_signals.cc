// Prints each signal that it gets. SIGTSTP then stops it, and SIGRTMAX ends it.
#include <unistd.h>

#include <csignal>

#include "allocate.h"

int main(int argc, char** /*argv*/) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (argc > 1) setpgid(0, 0);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  Allocate(Expect("cuda:0", 3));
  std::printf("ready %d\n", getpid());
  for (siginfo_t info{}; info.si_signo != SIGRTMAX;) {
    if (sigwaitinfo(&all, &info) < 0) continue;
    std::printf("signal %d %d\n", info.si_signo, info.si_code == SI_QUEUE ? info.si_int : 0);
    if (info.si_signo == SIGTSTP) std::raise(SIGSTOP);
  }
  Allocate(Expect("cuda:0", 5));
  return 0;
}
