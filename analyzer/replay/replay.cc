#include "replay/replay.h"

namespace vramtrace {

void Replay::OnEvent(const Event& event) {
  if (event.action == Action::kTeardownBegan) {
    in_teardown_ = true;
  } else if (event.action == Action::kTeardownEnded) {
    in_teardown_ = false;
    for (const Event& held : std::exchange(held_, {})) Apply(held);
  } else if (in_teardown_) {
    held_.push_back(event);
  } else {
    Apply(event);
  }
}

void Replay::Apply(const Event& event) {
  ledger_.Apply(event, sites_.OriginOf(event), catalog_.FindShape(event.shape));
}

}  // namespace vramtrace
