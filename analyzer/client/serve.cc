#include "client/serve.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <string>

#include "base/error.h"
#include "base/retry.h"

namespace vramtrace {
namespace {

constexpr int kIdleMs = 50;

bool HasInput(int timeout_ms) {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, timeout_ms) > 0;
}

bool ReadMore(std::string& unread) {
  std::array<char, 1 << 14> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t size =
      Uninterrupted([&] { return read(STDIN_FILENO, bytes.data(), bytes.size()); });
  if (size > 0) unread.append(bytes.data(), static_cast<size_t>(size));
  return size > 0;
}

}  // namespace

int ServeClient(const Path& trace, SummaryWriter write_summary) {
  const pid_t child = fork();
  if (child < 0) throw SystemError("start a process for", trace.native());
  if (child > 0) return 0;

  Answers answers(trace, write_summary);
  std::string unread;
  for (bool busy = false;;) {
    // Reading ahead keeps a question from waiting for all that came since the last.
    if (!HasInput(busy ? 0 : kIdleMs)) {
      busy = answers.ReadAhead();
      continue;
    }
    if (!ReadMore(unread)) return 0;
    for (size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1)) {
      const std::string answer = answers.To(std::string_view(unread).substr(0, end)) + '\n';
      if (std::fwrite(answer.data(), 1, answer.size(), stdout) != answer.size()) return 0;
    }
    std::fflush(stdout);
  }
}

}  // namespace vramtrace
