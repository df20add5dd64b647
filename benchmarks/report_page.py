"""The report of a long run: its size, and the time to write it and to open it in Chromium."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rows import HERE, Benchmark, Command, Row, Setup

EVENTS = 10_000_000
ROUNDS = 7

# The clock starts with the navigation, and stops after the second frame: charts wait for the first.
WHEN_DRAWN = """
const done = () => arguments[0](document.querySelector(".chart .band") && performance.now());
requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done)));
"""


def seconds_to_open(page: Path) -> tuple[float, float]:
    """By the clock, and of the renderer's CPU time. A new browser has compiled none of it."""
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    for flag in ("--headless", "--window-size=1400,1000", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root otherwise.
    with webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver")) as browser:
        browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        browser.get(page.as_uri())
        milliseconds = browser.execute_async_script(WHEN_DRAWN)
        metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    if milliseconds is None:
        sys.exit(f"{page} drew no chart")
    [busy] = [metric["value"] for metric in metrics if metric["name"] == "ProcessTime"]
    return milliseconds / 1000, busy


def long_report(setup: Setup) -> Iterator[Row]:
    def run(command: Command) -> bytes:
        env = os.environ | {"PYTHONPATH": str(HERE.parent / "python")}
        return subprocess.run(
            command, cwd=setup.scratch, env=env, capture_output=True, check=True
        ).stdout

    run([setup.vramtrace, "--no-log", *setup.with_torch(HERE / "report_work.py", str(EVENTS))])
    [process] = json.loads(run([setup.vramtrace, "summary", "--json"]))["processes"]
    rows = [row for row in process["memory"] if row["layer"] == "in_use"]
    if sum(row["allocations"] + row["frees"] for row in rows) < EVENTS:
        sys.exit(f"the trace has fewer than {EVENTS} events")
    began = time.monotonic()
    run([setup.vramtrace, "report"])
    aside = f"Writing it: {time.monotonic() - began:.1f} s"
    page = setup.scratch / "vramtrace-report.html"
    size = page.stat().st_size / (1 << 20)
    yield Row("`report` of 10 million events: size", "{:.2f} MiB", [size], aside=aside)
    waits, busy = zip(*(seconds_to_open(page) for _ in range(ROUNDS)))
    yield Row("The same: time to open", "{:.2f} s", waits)
    yield Row("The same: the renderer's CPU time", "{:.2f} s", busy)


BENCHMARKS: dict[str, Benchmark] = {"report": long_report}
