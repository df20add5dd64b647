# shellcheck shell=bash
# What making and testing the packages needs. Source it after prerequisites.sh.
# shellcheck disable=SC2154  # That sets cache.

need_wheel_tools() {
  need_packages cmake ninja-build
  once "$cache/wheel-tools" make_environment "$cache/wheel-tools" /usr/bin/python3 \
    pip==26.3.1 scikit-build-core==1.2.1
}

need_install_tests() {
  need_wheel_tools
  need_packages ccache git
}
