add_analyzer_group(symbols
  annotator.cc
  file_version.cc
  libraries.cc
  line_tool.cc
  mach_o_file.cc
  mach_o_symbols.cc
  names.cc
  source_text.cc
  symbolizer.cc
  user_code.cc)

if(NOT APPLE)
  pkg_check_modules(elf_readers REQUIRED IMPORTED_TARGET GLOBAL libdw libelf zlib)
  add_analyzer_group(elf debug_info.cc elf_file.cc elf_symbols.cc)
  target_link_libraries(vramtrace_analyzer PUBLIC PkgConfig::elf_readers)
endif()
