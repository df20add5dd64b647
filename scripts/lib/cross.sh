# shellcheck shell=bash
# What the cross builds need. Source it after prerequisites.sh.
# shellcheck disable=SC2154  # That sets root and cache.

# debian_for_arm64 FOLDER ARGUMENT...: apt-get in that folder, on the machine's own mirror, with
# lists of its own for arm64 and for sources. It changes nothing in the system.
debian_for_arm64() {
  local state=$1/apt mirror release
  mkdir -p "$state"/{lists/partial,cache}
  # shellcheck disable=SC2016  # These are apt's variables.
  read -r mirror release < <(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' \
    'Created-By: Packages' 'Label: Debian' 'Component: main' | sort -k 2) ||
    fail "the cross builds need Debian's package lists; run apt-get update"
  printf '%s %s %s main\n' deb "$mirror" "$release" deb-src "$mirror" "$release" >"$state/sources.list"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Dir::State::status=/dev/null
    -o Dir::State::lists="$state/lists" -o Dir::Cache="$state/cache"
    -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts=-)
  "${apt[@]}" update
  (cd "$1" && "${apt[@]}" "${@:2}")
  rm -rf "$state"
}

# make_aarch64_root FOLDER PACKAGE...
make_aarch64_root() {
  debian_for_arm64 "$1" download "${@:2}"
  local package
  for package in "$1"/*.deb; do
    dpkg-deb --extract "$package" "$1"
    rm "$package"
  done
}

configure_aarch64() {
  need_build_packages
  need_packages g++-aarch64-linux-gnu qemu-user
  need_cuda12
  once "$cache/aarch64" make_aarch64_root "$cache/aarch64" libunwind8 libunwind-dev liblzma5
  configure "$root/build/aarch64" --toolchain "$root/cmake/toolchain_aarch64.cmake" \
    -DAARCH64_ROOT="$cache/aarch64" -DCUDA12_ROOT="$cache/cuda12" -DVRAMTRACE_ANALYZER=OFF \
    -DVRAMTRACE_SIMGPU=ON -DVRAMTRACE_CROSS_TESTS=ON -DVRAMTRACE_WERROR=ON
}
