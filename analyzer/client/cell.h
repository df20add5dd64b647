// What `%%vramtrace` shows of a notebook's cell.
#pragma once

#include "client/followed_process.h"
#include "format/json.h"

namespace vramtrace {

// Its `text`, and the `timelines` of the devices that the text speaks of.
json::Json DescribeCell(const FollowedProcess& followed, const Watch& watch);

}  // namespace vramtrace
