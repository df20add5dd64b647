# shellcheck shell=bash
# What checks the report's page, the exports and top. Source it after prerequisites.sh.
# shellcheck disable=SC2154  # That sets cache.

# The browser, a terminal emulator, and the programs that the exports are for. Go brings pprof, and
# NYTProf brings flamegraph.pl.
need_report_tools() {
  need_packages chromium chromium-driver fonts-liberation golang-go libdevel-nytprof-perl
  once "$cache/consumers" make_clients "$cache/consumers" /usr/bin/python3 \
    selenium==4.51.0 pyte==0.8.2 perfetto==0.59.1 cmarkgfm==2025.10.22
}
