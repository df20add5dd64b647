add_shim_layer(
  LINKS shim_loader
  SOURCES
    collector_process.cc
    config.cc
    definitions.cc
    directories.cc
    process_files.cc
    recorder.cc
    ring_chain.cc
  LINUX_SOURCES
    child_environment.cc
    os_linux.cc
    spawn_linux.cc
  DARWIN_SOURCES
    os_darwin.cc
    spawn_darwin.cc)
