// times_out jump|signal|once|allocate: a timer's handler interrupts a loop of allocations
// thousands of times, and jumps out of it or allocates itself. Another thread allocates all the
// while. It prints how many times the handler ran, and how many calls returned in each of the
// three.
#include <sys/time.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <string_view>
#include <thread>

#include "allocate.h"

namespace {

constexpr int kTimeouts = 3000;

sigjmp_buf g_back;
std::atomic<int> g_handled = 0;
std::atomic<int> g_in_handler = 0;
std::atomic<int> g_in_loop = 0;

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp, bugprone-signal-handler)
void Jump(int /*number*/) {
  ++g_handled;
  siglongjmp(g_back, 1);
}

void AllocateInHandler(int /*number*/, siginfo_t* info, void* /*context*/) {
  Must(info->si_signo != SIGALRM || info->si_code != SI_KERNEL);
  AllocateInPool(7);
  ++g_in_handler;
  ++g_handled;
}

void Arm(std::string_view how, int microseconds) {
  struct sigaction action{};
  action.sa_handler = Jump;
  if (how == "once") action.sa_flags = SA_RESETHAND | SA_NODEFER;
  if (how == "allocate") {
    action.sa_sigaction = AllocateInHandler;
    action.sa_flags = SA_SIGINFO;
  }
  if (how == "signal") {
    std::signal(SIGALRM, Jump);
  } else {
    struct sigaction read_back{};
    Must(sigaction(SIGALRM, &action, nullptr) | sigaction(SIGALRM, nullptr, &read_back));
    Must(read_back.sa_handler != action.sa_handler);
    Must((read_back.sa_flags ^ action.sa_flags) &
         static_cast<int>(SA_SIGINFO | SA_RESETHAND | SA_NODEFER));
  }
  const itimerval timer{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_usec = microseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

// Each depth is a new stack at first, so the timer also lands in what the shim does once.
void RunUntilTimedOut(std::string_view how, int round) {
  if (sigsetjmp(g_back, 1) != 0) return;
  for (Arm(how, 20 + round % 50); g_handled == round; ++g_in_loop) {
    AtDepth(round % 200, AllocateInPool, 3);
  }
}

// NOLINTEND(modernize-avoid-setjmp-longjmp, bugprone-signal-handler)

}  // namespace

int main(int /*argc*/, char** argv) {
  std::atomic<bool> done = false;
  int in_thread = 0;
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &alarm, nullptr);
  std::thread other([&] {
    for (; !done; ++in_thread) {
      AtDepth(in_thread % 200, AllocateInPool, 5);
      usleep(50);
    }
  });
  pthread_sigmask(SIG_UNBLOCK, &alarm, nullptr);
  for (int round = 0; round < kTimeouts; ++round) RunUntilTimedOut(argv[1], round);
  done = true;
  other.join();
  AllocateInPool(11);

  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  Must(sigisemptyset(&blocked) == 0);
  std::printf("%d %d %d %d\n", g_handled.load(), g_in_loop.load(), in_thread, g_in_handler.load());
  return 0;
}
