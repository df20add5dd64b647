# shellcheck shell=bash
# What checks the report's page, the exports and top. Source it after prerequisites.sh.
# shellcheck disable=SC2154  # That sets root and cache.

# The browser, a terminal emulator, and the programs that the exports are for. Go brings pprof, and
# NYTProf brings flamegraph.pl.
need_report_tools() {
  need_packages chromium chromium-driver fonts-liberation golang-go libdevel-nytprof-perl
  once "$cache/consumers" make_clients "$cache/consumers" /usr/bin/python3 \
    selenium==4.51.0 pyte==0.8.2 perfetto==0.59.1 cmarkgfm==2025.10.22
}

make_biome() {
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge "biome=$2" >/dev/null
  else
    command -v npm >/dev/null || need_packages npm
    npm install --silent --global --prefix "$1" "@biomejs/biome@$2"
  fi
}

# lint_page [--fix]
lint_page() {
  once "$cache/biome" make_biome "$cache/biome" 2.4.10
  local options=(--error-on-warnings)
  [[ ${1-} != --fix ]] || options+=(--write)
  (cd "$root/analyzer/report/page" && "$cache/biome/bin/biome" check "${options[@]}")
}
