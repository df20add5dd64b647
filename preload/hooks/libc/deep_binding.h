// Handles libraries that bypass the shim. One that is loaded with RTLD_DEEPBIND binds to its own
// dependencies first, so its imports are patched after the load. One that is loaded with dlmopen
// cannot be hooked, and the user gets a notice.
#pragma once

namespace vramtrace::shim {

// Call this before a dlopen with RTLD_DEEPBIND.
void ExpectDeepLoad(const char* file);

// Hooks the libraries that have been loaded since the last call and bypass the shim, and gives
// notices of what cannot be seen. The hook of dlopen cannot do this, since it jumps to the real
// function and never gets control back. So it is done before the program's next call to the loader,
// which is nearly always the dlsym for that library, and at exit. While there is no such library,
// it calls nothing.
void FollowUpLoads();

// The dlsym to which the imports of such a library are redirected.
extern "C" void* DeepDlsym(void* handle, const char* symbol);

}  // namespace vramtrace::shim
