# The tarball and the .deb, for CPack. Only a portable build has them, so they need nothing but libc.
set(CPACK_PACKAGE_FILE_NAME vramtrace-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The vramtrace project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc_floor})")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Traces a program's CUDA and HIP calls and PyTorch's tensors, with no edit to it.")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
