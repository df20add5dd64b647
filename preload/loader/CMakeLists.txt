add_shim_layer(
  LINKS shim_base
  LINUX_SOURCES
    elf_module.cc
    forked_loader.cc
    module_list.cc
    real_function.cc
    symbol_table.cc
  DARWIN_SOURCES
    dyld_lookup.cc
    dyld_module.cc)
