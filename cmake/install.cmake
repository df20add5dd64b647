# Every route has one layout, by which the command and the shim find each other: bin/vramtrace,
# lib/libvramtrace.so, and in lib/vramtrace the libraries of a portable build. That is why the
# folder is never lib64. The build folder has the same layout.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME product)

add_library(vramtrace_header INTERFACE)
target_include_directories(vramtrace_header INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/preload/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(vramtrace_header INTERFACE ${CMAKE_DL_LIBS})
set_target_properties(vramtrace_header PROPERTIES EXPORT_NAME vramtrace)
set_target_properties(vramtrace_shim PROPERTIES EXPORT_NAME shim)
set_target_properties(vramtrace PROPERTIES EXPORT_NAME command)
add_library(vramtrace::vramtrace ALIAS vramtrace_header)

install(TARGETS vramtrace vramtrace_shim vramtrace_header EXPORT vramtrace
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY preload/include/ DESTINATION include)
install(FILES LICENSE DESTINATION share/doc/vramtrace RENAME copyright)
install(FILES analyzer/report/page/d3-licence.txt DESTINATION share/doc/vramtrace/licenses/d3)
install(EXPORT vramtrace NAMESPACE vramtrace:: FILE vramtraceConfig.cmake
  DESTINATION lib/cmake/vramtrace)
write_basic_package_version_file(vramtraceConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/vramtraceConfigVersion.cmake DESTINATION lib/cmake/vramtrace)

include(${CMAKE_CURRENT_LIST_DIR}/python.cmake)

if(NOT portable_root)
  # The installed command must still find libraries that are outside the loader's default folders.
  set_target_properties(vramtrace PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  return()
endif()

# RPATH, unlike RUNPATH, outranks an LD_LIBRARY_PATH that leads to an older libstdc++.
target_link_options(vramtrace PRIVATE LINKER:--as-needed,--disable-new-dtags)
set_target_properties(vramtrace PROPERTIES
  INSTALL_RPATH $ORIGIN/../lib/vramtrace BUILD_WITH_INSTALL_RPATH ON)
add_custom_target(bundle ALL VERBATIM COMMAND ${CMAKE_COMMAND}
  -DPROGRAM=$<TARGET_FILE:vramtrace> -DFOLDER=${PROJECT_BINARY_DIR}/lib/vramtrace
  -DROOT=${portable_root} -DSTRIP=${CMAKE_STRIP} -P ${CMAKE_CURRENT_LIST_DIR}/bundle.cmake)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/vramtrace DESTINATION lib)
install(DIRECTORY ${portable_licenses} DESTINATION share/doc/vramtrace)

include(${CMAKE_CURRENT_LIST_DIR}/packages.cmake)
