// The analyzer's names for the tests of text that it shares with the shim.
#pragma once

#include "protocol/text.h"

namespace vramtrace {

using protocol::BaseName;
using protocol::HasAny;
using protocol::StartsWithAny;

}  // namespace vramtrace
