# The portable build: conda-forge's compiler and libraries, against glibc 2.28. They are fetched
# once, into the scripts' cache. Include this before a language is enabled.
#
# Sets portable_root and portable_licenses. VRAMTRACE_PORTABLE=AUTO leaves them unset on a machine
# that is not Linux or has no conda. A download that fails is always an error.
set(glibc_floor 2.28)
string(REPLACE x86_64 64 platform linux-${CMAKE_SYSTEM_PROCESSOR})
# Near Debian 12's versions, which the tests run on. This libunwind needs libc alone, so nothing
# else of ours enters the traced program.
set(packages gxx_impl_${platform}=12.4 sysroot_${platform}=${glibc_floor} patchelf pkg-config
  cli11=2.3 elfutils=0.194 fmt=9.1 libabseil=20220623 liblzma-devel libunwind=1.6.2
  nlohmann_json=3.11 spdlog=1.11 zlib zstd)
set(shipped bzip2 cli11 elfutils fmt libabseil libgcc liblzma libstdcxx libunwind libzlib
  nlohmann_json spdlog zstd)

if(NOT "$ENV{VRAMTRACE_CACHE}" STREQUAL "")
  set(portable $ENV{VRAMTRACE_CACHE}/portable)
elseif(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(portable $ENV{XDG_CACHE_HOME}/vramtrace/portable)
else()
  set(portable $ENV{HOME}/.cache/vramtrace/portable)
endif()
cmake_path(ABSOLUTE_PATH portable NORMALIZE)

function(read_package name)
  file(GLOB path ${portable}/root/conda-meta/${name}-[0-9]*.json)
  file(READ ${path} record)
  foreach(key version license extracted_package_dir)
    string(JSON value GET "${record}" ${key})
    set(${key} "${value}" PARENT_SCOPE)
  endforeach()
endfunction()

function(gather_licenses folder)
  file(WRITE ${folder}/README
    "This build of vramtrace brings these conda-forge packages, whole or in part. Each one's recipe\n"
    "names its source. The libraries in lib/vramtrace are stripped, libunwind's soname is changed,\n"
    "and any of them can be replaced by another build.\n\n")
  foreach(name IN LISTS shipped)
    read_package(${name})
    file(APPEND ${folder}/README "${name} ${version}: ${license}\n")
    if(name MATCHES "^lib(gcc|stdcxx)$")
      file(COPY ${portable}/root/share/licenses/libstdc++/ DESTINATION ${folder}/${name})
    else()
      file(COPY ${extracted_package_dir}/info/licenses/ DESTINATION ${folder}/${name})
    endif()
  endforeach()
  # The LGPL and GCC's runtime exception both refer to the GPL, so its text is shipped too.
  read_package(binutils_impl_${platform})
  file(COPY_FILE ${extracted_package_dir}/info/licenses/COPYING3 ${folder}/GPL-3)
endfunction()

# conda-forge's compiler gives each binary an RPATH to its own folder, which users will not have.
function(drop_default_rpath)
  file(GLOB path ${portable}/root/lib/gcc/*/*/specs)
  file(READ ${path} specs)
  string(REPLACE "-rpath /" "-rpath-link /" specs "${specs}")
  file(WRITE ${path} "${specs}")
endfunction()

# Sets `obstacle` if this machine cannot have a portable build.
function(fetch_portable)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING)
    set(obstacle "is for Linux, and for the machine's own processor" PARENT_SCOPE)
    return()
  endif()
  set(or_system "VRAMTRACE_PORTABLE=OFF builds with the system's compiler and libraries instead.")
  set(made_by "")
  find_program(conda NAMES micromamba mamba conda $ENV{MAMBA_EXE} $ENV{CONDA_EXE}
    NO_CMAKE_SYSTEM_PATH NO_CACHE)
  if(conda)
    cmake_path(GET portable PARENT_PATH cache)
    execute_process(COMMAND ${CMAKE_COMMAND} -E make_directory ${cache} RESULT_VARIABLE failure)
    if(NOT failure)
      file(LOCK ${portable}.lock GUARD FUNCTION RESULT_VARIABLE failure)
    endif()
  endif()
  if(EXISTS ${portable}/.made-by)
    file(READ ${portable}/.made-by made_by)
  endif()
  if(made_by STREQUAL packages)
    return()
  elseif(NOT conda)
    set(obstacle "needs micromamba, mamba or conda on PATH" PARENT_SCOPE)
    return()
  elseif(failure)
    message(FATAL_ERROR "The portable build cannot lock ${portable}.lock. Set VRAMTRACE_CACHE to "
      "another folder. ${or_system}")
  endif()

  message(STATUS "Fetching a compiler and libraries from conda-forge into ${portable}")
  file(REMOVE_RECURSE ${portable})
  execute_process(COMMAND ${CMAKE_COMMAND} -E env
    CONDA_PKGS_DIRS=${portable}/packages CONDA_OVERRIDE_GLIBC=${glibc_floor}
    ${conda} create --yes --quiet --prefix ${portable}/root --override-channels
    --channel conda-forge ${packages} RESULT_VARIABLE failure)
  if(failure)
    file(REMOVE_RECURSE ${portable})
    message(FATAL_ERROR "The portable build could not get its packages from conda-forge. "
      "${or_system}")
  endif()
  drop_default_rpath()
  gather_licenses(${portable}/licenses)
  file(REMOVE_RECURSE ${portable}/packages)
  file(WRITE ${portable}/.made-by "${packages}")
endfunction()

fetch_portable()
if(obstacle AND VRAMTRACE_PORTABLE STREQUAL AUTO)
  message(STATUS "Building for this system alone: the portable build ${obstacle}")
  return()
elseif(obstacle)
  message(FATAL_ERROR "The portable build ${obstacle}.")
endif()

set(portable_root ${portable}/root)
set(portable_licenses ${portable}/licenses)
set(CMAKE_C_COMPILER ${portable_root}/bin/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${portable_root}/bin/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-g++)
set(PKG_CONFIG_EXECUTABLE ${portable_root}/bin/pkg-config CACHE FILEPATH "")
set(CMAKE_PREFIX_PATH ${portable_root})
set(CMAKE_FIND_ROOT_PATH ${portable_root})
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
# An active conda environment, or a cluster's modules, would lead to other libraries through these.
foreach(name CFLAGS CXXFLAGS LDFLAGS PKG_CONFIG_PATH)
  unset(ENV{${name}})
endforeach()
