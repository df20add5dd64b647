// The names of a model's modules and tensors, which form a tree. Use these in a Recording.
#pragma once

#include <cstdint>
#include <string_view>

namespace vramtrace::shim {

// `type` is a module's class, and empty for a tensor.
uint32_t InternMember(uint32_t parent, std::string_view name, std::string_view type);

// The tensor with a name such as "blk.0.attn_q.weight". What comes before each dot is a module,
// whose class is `pool`.
uint32_t InternTensorName(std::string_view pool, std::string_view name);

}  // namespace vramtrace::shim
