// The analyzer's names for the tests of text that it shares with the shim.
#pragma once

#include "host/text.h"

namespace vramtrace {

using protocol::BaseName;
using protocol::HasAny;
using protocol::StartsWithAny;

}  // namespace vramtrace
