# The loader's functions, processes and signals. dlsym hands out the hooks of the folders it links.
add_shim_layer(
  LINKS shim_hooks_api shim_hooks_ggml shim_hooks_late shim_hooks_metal shim_hooks_ranges
    shim_hooks_xla
  LINUX_SOURCES
    chdir.cc
    deep_binding.cc
    dlopen.cc
    dlsym.cc
    exec.cc
    fork.cc
    process_end.cc
    sanitizer.cc
    shell.cc
    signals.cc
  DARWIN_SOURCES
    process_darwin.cc
  EXPORTS
    dlopen dlmopen dlclose dlsym dlvsym dl_iterate_phdr
    _exit _Exit quick_exit exec* fexecve posix_spawn* system popen chdir fchdir
    sigaction signal __sysv_signal sigwait sigwaitinfo sigtimedwait
    longjmp _longjmp siglongjmp __longjmp_chk
    __register_atfork __asan_default_options)

compile_without_lto(dlopen.cc dlsym.cc)
