// Whose NVTX and ROCTX ranges become regions. Libraries open thousands that name their own insides,
// and some act otherwise once they find a tool listening, so they are left as they are untraced.
#pragma once

namespace vramtrace::shim {

// Whether the code is the user's, or a binding through which the user's code opens ranges.
bool OpensUsersRanges(const void* code);

// For libraries that are built into the user's own program, or lie beside it.
bool IsLibrarysDomain(const char* name);

}  // namespace vramtrace::shim
