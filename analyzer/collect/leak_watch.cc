#include "collect/leak_watch.h"

#include "analysis/leaks.h"
#include "run/walk_request.h"

namespace vramtrace {
namespace {

constexpr std::chrono::milliseconds kJudgementInterval(150);
constexpr int kRunPerJudgement = 50;

}  // namespace

// A line gets a short walk once it has grown at two judgements in a row, and then a long one.
void LeakWatch::Judge(bool is_caught_up) {
  using protocol::WalkRequest;
  const auto began = std::chrono::steady_clock::now();
  const uint64_t changes = process_.first_pass->changes();
  const bool is_exiting = std::exchange(awaits_answer_, false);
  if (!is_exiting &&
      (began < next_ + (is_caught_up ? 0 : 4) * kJudgementInterval || changes == judged_changes_))
    return;
  judged_changes_ = changes;

  process_.SelectAccounts({});
  const uint64_t walks = process_.replay->ledger().walks();
  const std::map<SiteId, uint64_t> before = std::exchange(unexplained_, {});
  WalkRequest request = WalkRequest::kNone;
  for (const Leak& leak : FindLeaks(process_, user_code_).lines) {
    if (!leak.is_alarm() || leak.largest.role != Role::kTensor || !leak.keepers.empty()) continue;
    const auto known = before.find(leak.site);
    const uint64_t tries =
        walks - (unexplained_[leak.site] = known != before.end() ? known->second : walks);
    if (known != before.end() && tries < 2)
      request = std::max(request, tries == 0 ? WalkRequest::kShort : WalkRequest::kLong);
  }
  if (is_exiting) request = unexplained_.empty() ? WalkRequest::kDeclined : WalkRequest::kLong;
  // A process that has just walked may not yet be seen to have, so a request is not repeated at
  // once.
  if (request != WalkRequest::kNone) AskForWalk(process_.trace, request);
  const auto ended = std::chrono::steady_clock::now();
  next_ = ended + std::max<std::chrono::steady_clock::duration>(
                      kJudgementInterval * (request != WalkRequest::kNone ? 2 : 1),
                      kRunPerJudgement * (ended - began));
}

}  // namespace vramtrace
