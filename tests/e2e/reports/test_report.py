"""The pages of `report` and `diff --html`, in Chromium."""

import collections
import re

import pytest
from browser import Browser
from harness import (
    MIB,
    NO_SYSTEM_D3,
    PROGRAMS,
    ROOT,
    SOURCES,
    VRAMTRACE,
    Sandbox,
    configure,
    torch_python,
)
from shown import JOB, ODD_FILE, ODD_MARKS, ODD_SOURCE, PYTHON, place, trace_odd_names

STEPS = 30


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(chromium):
    yield chromium
    chromium.assert_quiet()


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("job"))
    box.trace(*PYTHON, JOB, STEPS)
    return box


def report(box, *options):
    assert box.view("report", *options) == ""
    return box.folder / "vramtrace-report.html"


def where(text):
    return re.search(r"[^/ ]+:\d+", text)[0]


def place_of(row):
    return f"{row['file'].rpartition('/')[2]}:{row['line']}"


def events_in_view(page):
    return int(re.search(r"([\d,]+) events?", page.text(".detail"))[1].replace(",", ""))


def assert_live_is(page, box, moment):
    expected = collections.defaultdict(lambda: [0, 0])
    for block in box.json("live", "--at", moment, "--device", "cuda:0")["blocks"]:
        source = block["from"].replace("PyTorch", "raw storage")
        shape = source if block["shape"] is None else f"{block['dtype']}{block['shape']}"
        expected[place_of(block), shape][0] += block["bytes"]
        expected[place_of(block), shape][1] += 1
    assert expected == {
        (where(line), shape): [size, int(blocks.replace(",", ""))]
        for size, blocks, shape, line in page.rows(".live")
    }
    assert page.sizes(".moment h3") == [sum(size for size, _ in expected.values())]


def assert_figures_equal_json(page, box):
    memory = box.memory("cuda:0")
    assert page.sizes("#peak .figure") == [memory["peak_bytes"]]
    assert page.text("#peak .figure data") in box.view("summary")
    keys = "at_peak_bytes", "high_water_bytes", "live_bytes", "allocated_bytes", "allocations"
    assert {
        where(row[6]): [row[0], *row[2:5], int(row[5].replace(",", ""))]
        for row in page.rows("#lines")
    } == {
        place_of(row): [row[key] for key in keys]
        for row in box.json("lines", "--device", "cuda:0")["lines"]
    }


def test_it_opens_on_the_verdict_with_the_figures_of_json(page, job):
    page.open(report(job))
    assert page.each("section", "it.id") == ["verdict", "timeline", "stacks", "lines"]
    assert page.each(".card", "it.id") == ["leak", "peak"]
    [leak] = job.json("leaks")["leaks"]
    assert page.sizes("#leak > p") == [leak["bytes_per_step"], leak["bytes"]]
    assert where(page.text("#leak .line")) == place("The leak.")
    assert_figures_equal_json(page, job)
    assert_live_is(page, job, "peak")
    assert "Mike Bostock" in report(job).read_text()


@pytest.mark.parametrize("bound", ["4MiB", "1GiB"])
def test_a_long_run_is_drawn_whole_from_its_checkpoints(page, box, bound):
    with box.start(VRAMTRACE, "--no-log", "--max-size", bound, PROGRAMS / "served") as program:
        box.burst(program, 30_000)
        program.communicate()
    page.open(report(box))
    memory = box.memory("cuda:0")
    assert (box.json("lines")["dropped_events"] > 0) == (bound == "4MiB")
    assert events_in_view(page) == memory["allocations"] + memory["frees"] + 1
    assert_figures_equal_json(page, box)
    assert_live_is(page, box, "oom")
    page.driver.execute_script("document.querySelector('[aria-valuemax]').focus()")
    page.press("p")
    assert_live_is(page, box, "peak")


def test_a_build_without_the_systems_d3_fetches_one_that_draws_the_same_page(page, job, box):
    configure(box, f"-D{NO_SYSTEM_D3}")
    embedded = (box.folder / "build/analyzer/report/page/page_parts.cc").read_text()
    d3 = re.compile(r"// https://d3js.org v5.*\n.*")
    [fetched] = d3.findall(embedded)
    ordinary = report(job)
    [ours] = d3.findall(ordinary.read_text())
    other = box.folder / "other.html"
    other.write_text(ordinary.read_text().replace(ours, fetched))
    drawings = []
    for file in ordinary, other:
        page.open(file)
        paths = " ".join(page.each("svg path", "it.getAttribute('d')"))
        points = [float(x) for x in re.findall(r"-?[\d.]+(?:e-?\d+)?", paths)]
        drawings.append((page.each("section"), points))
    assert page.each("body", "d3.version") == ["5.7.0"]
    (our_text, our_points), (text, points) = drawings
    assert len(points) > 1000
    assert text == our_text
    # The two versions round the last digit of a coordinate differently.
    assert points == pytest.approx(our_points, abs=1e-6)


@pytest.mark.parametrize(
    ("option", "complaint"),
    [(NO_SYSTEM_D3, "The report needs d3"), ("VRAMTRACE_D3=OFF", "which is no file")],
    ids=["offline", "turned off"],
)
def test_a_build_that_cannot_get_d3_stops(box, option, complaint):
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(box.folder)}
    assert complaint in configure(box, f"-D{option}", env=offline, status=1).stderr


def test_a_drag_zooms_and_a_click_shows_what_is_live(page, job):
    page.open(report(job))
    page.push("#timeline", "By event")
    memory = job.memory("cuda:0")
    assert events_in_view(page) == memory["allocations"] + memory["frees"]
    chart = page.into_view(page.find(".chart"))
    right = chart.size["width"] // 2 - 10
    page.actions().move_to_element_with_offset(chart, right, 0).click().perform()
    assert page.text(".moment h3").startswith("At the end")
    assert_live_is(page, job, "end")

    page.actions().move_to_element(chart).click_and_hold().move_by_offset(
        right // 2, 0
    ).release().perform()
    assert events_in_view(page) == pytest.approx(
        (memory["allocations"] + memory["frees"]) / 4, abs=3
    )
    assert page.each("circle.peak") == []
    page.actions().move_to_element(chart).click().perform()
    [step] = re.findall(r"step (\d+)", page.text(".moment h3"))
    assert int(step) == pytest.approx(STEPS * 5 / 8, abs=2)
    page.actions().double_click().perform()
    assert events_in_view(page) == memory["allocations"] + memory["frees"]

    [region] = [
        mark
        for mark in page.driver.find_elements("css selector", ".mark")
        if mark.get_property("textContent").startswith("step 10")
    ]
    region.click()
    assert events_in_view(page) == 6  # With the spike's two, and the next step's first.


def test_the_keyboard_reaches_all_of_it(page, job):
    page.open(report(job))
    keys = page.keys

    def tab_to(selector):
        for _ in range(20):
            page.press(keys.TAB)
            if page.each(f"{selector}:focus"):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to(".chart")
    page.press(keys.ARROW_RIGHT)
    assert page.sizes(".moment h3") == [job.memory("cuda:0")["peak_bytes"] - 100 * MIB]
    page.press(keys.END)
    assert_live_is(page, job, "end")
    page.press(keys.HOME, "]", "]", "[", "[")
    assert "loaded" in page.find(".chart").get_attribute("aria-valuetext")
    assert_live_is(page, job, "loaded")
    whole = events_in_view(page)
    page.press("p", "+")
    assert events_in_view(page) < whole
    assert page.text(".callout").startswith("peak 116.0")
    page.press("0")
    assert events_in_view(page) == whole

    tab_to(".flame button")
    page.press(keys.ARROW_DOWN, keys.ARROW_RIGHT)
    assert "The weights." in page.text(".tooltip")
    page.press(keys.ENTER)
    assert "The spike." not in page.text(".flame")
    tab_to("#lines input")
    page.press("LEAK")
    assert [where(row[6]) for row in page.rows("#lines")] == [place("The leak.")]


def test_lines_are_sorted_by_any_column(page, job):
    page.open(report(job))

    def first():
        return where(page.rows("#lines")[0][6])

    assert first() == place("The spike.")
    for column, label in [("Allocated", "scratch"), ("Allocated", "leak"), ("Line", "scratch")]:
        page.push("#lines th", column)
        assert first() == place(f"The {label}.")
    page.find("#lines input").send_keys("no such text")
    assert "No line matches" in page.text("#lines")


def test_the_flame_graph_folds_libraries_and_joins_python_to_native_frames(page, job):
    page.open(report(job))

    def boxes(kind):
        return page.each(f".flame .{kind}", "[it.ariaLabel, Number(it.value)]")

    assert boxes("root")[0][1] == job.memory("cuda:0")["peak_bytes"]
    assert [size for label, size in boxes("own") if "The spike." in label] == [100 * MIB]
    assert [label.split(",")[0] for label, _ in boxes("folded")] == ["tinygpu"] * 2
    assert boxes("native") == []
    page.push("#stacks", "Every frame")
    assert boxes("folded") == []
    for kind, function in [("library", "take "), ("native", "ffi_call ")]:
        sizes = [size for label, size in boxes(kind) if label.startswith(function)]
        assert sorted(sizes) == [16 * MIB, 100 * MIB]
    page.push("#stacks", "Leaks")
    assert boxes("root")[0][1] == STEPS * 1024
    assert "The leak." in boxes("own")[-1][0]


def test_thinning_keeps_every_spike_and_the_page_small(page, box):
    script = """if True:
        import vramtrace
        from tinygpu import give, take
        for number in range(60_000):
            vramtrace.mark(f"step {number}")
            give(take(1000 + number % 977))
            if number % 20_000 == 7_777:
                give(take(1_000_000 + number))
            if number == 33_333:
                vramtrace.mark("rare")
    """
    box.trace("--no-log", *PYTHON, "-c", script)
    path = report(box)
    assert path.stat().st_size < 2 * MIB
    page.open(path)
    page.push("#timeline", "By event")
    assert re.match(r"[\d,]+ of 120,006 events", page.text(".detail"))
    assert "rare" in page.each(".mark title")
    assert len(page.each(".mark")) < 1000
    script = "[...it.getAttribute('d').matchAll(/([\\d.]+),([\\d.]+)/g)].map((m) => [+m[1], +m[2]])"
    [outline] = page.each(".chart .reserved", script)
    high = {int(x) for x, y in outline if y < 100}
    spikes = sorted(x for x in high if x - 1 not in high)
    chart = page.into_view(page.find(".chart"))
    heights = []
    for x in spikes:
        offset = 64 + x - chart.size["width"] // 2
        page.actions().move_to_element_with_offset(chart, offset, 0).click().perform()
        heights += page.sizes(".moment h3")
    assert heights == [1_007_777, 1_027_777, 1_047_777]


@pytest.mark.pytorch
def test_a_leak_in_pytorch_has_its_shapes(page, box):
    box.trace(*torch_python("NEWEST_TORCH"), ROOT / "examples/leak.py")
    page.open(report(box), "dark")
    assert page.sizes("#leak .figure") == [4 * MIB]
    assert "float32[512, 2048]" in page.text("#leak")
    assert_figures_equal_json(page, box)
    assert_live_is(page, box, "peak")
    page.find(".chart").send_keys(page.keys.END)
    assert_live_is(page, box, "end")
    assert (
        page.sizes("#segments")[0]
        == box.json("stats", "--at", "peak")["reserved_bytes.all.current"]
    )
    page.find("nav select").send_keys("cpu")
    assert page.sizes("#peak .figure") == [box.memory("cpu")["peak_bytes"]]


@pytest.mark.pytorch
def test_an_out_of_memory_shows_the_gaps_that_were_too_small(page, box):
    small = {"SIMGPU_CAPACITY": str(256 * MIB)}
    box.trace(*torch_python("NEWEST_TORCH"), SOURCES / "views/crowding.py", "fragments", env=small)
    page.open(report(box))
    [verdict] = box.json("summary")["out_of_memory"]
    assert page.each(".card", "it.id")[0] == "oom"
    assert "fragmentation" in page.text("#oom")
    assert page.sizes("#oom .figure") == [verdict["bytes"]]
    assert page.sizes("#oom .parts")[:2] == [verdict["in_use_bytes"], verdict["cached_bytes"]]
    assert page.text(".failure-text") == "failed: 16.0 MiB more"
    assert len(page.each("path.capacity")) == 1
    assert_live_is(page, box, "oom")
    _, free, gap, request = page.sizes("#segments")
    assert (free, gap, request) == (verdict["cached_bytes"], verdict["largest_gap_bytes"], 16 * MIB)
    segment = page.into_view(page.find(".segment"))
    page.actions().move_to_element_with_offset(segment, -segment.size["width"] // 8, 0).perform()
    assert page.text(".tooltip").startswith("5.0 MiB free")


def test_ranks_stand_side_by_side_and_those_beyond_the_charts_keep_their_figures(page, box):
    for rank in range(18):
        box.trace("--job", "one", PROGRAMS / "rank", 2, env={"RANK": str(rank)})
    page.open(report(box))
    summary = box.json("summary")
    assert page.text("#imbalance h2") == "Heaviest: rank 2"
    assert page.sizes("#imbalance") == [3 * MIB, 3 * MIB]
    assert len(page.each(".tile svg")) == 16
    page.push("#devices", "Show all 18")
    assert {row[0]: row[1] for row in page.rows("#devices")} == {
        f"rank {process['rank']}, cuda:0": process["memory"][-1]["peak_bytes"]
        for process in summary["processes"]
    }
    assert "The guilty line." in page.text("#lines")
    page.push("#devices .tiles", "rank 1,")
    assert "The guilty line." not in page.text("#lines")
    page.push("#devices", "Show all 18")
    page.push("#devices td", "rank 17,")
    assert page.sizes("#peak .figure") == [8 * MIB + 4096]
    assert "vramtrace report --rank 17" in page.text(".absent")


def test_a_diff_has_both_timelines_and_the_changed_lines(page, box):
    box.trace(*PYTHON, JOB, 5)
    box.trace(*PYTHON, JOB, 6, 30)
    result = box.run(VRAMTRACE, "diff", "--html", "--fail-over", "5%", status=1)
    assert "wrote vramtrace-diff.html" in result.stderr
    page.open(box.folder / "vramtrace-diff.html")
    diff = box.json("diff")
    peaks = [diff["peak_before"], diff["peak_after"]]
    assert page.sizes("#verdict .figure") == [peaks[1] - peaks[0], *peaks]
    assert "FAIL" in page.text("#change")
    assert page.sizes(".moment h3") == peaks
    assert [row[1:3] for row in page.rows("#lines")] == [
        [line["bytes_before"] or "–", line["bytes_after"]] for line in diff["lines"]
    ]
    assert where(page.rows("#lines")[0][4]) == place("The extra.")
    before, after = page.each("circle.peak", "it.cy.baseVal.value")
    assert after < before  # They share one scale.


@pytest.mark.parametrize("key", ["shape", "stack"])
def test_another_key_takes_the_place_of_the_line(page, job, key):
    page.open(report(job, "--by", key))
    groups = job.json("live", "--at", "peak", "--by", key)["groups"]
    # The scratch is a group too, though it holds nothing at the peak.
    expected = [0, *sorted(group["bytes"] for group in groups)]
    assert sorted(row[0] for row in page.rows("#lines")) == expected
    assert sorted(row[0] for row in page.rows(".legend")) == expected
    assert f"{key.title()}s" in page.text("#lines h2")


def test_a_diff_by_shape_has_the_changed_shapes(page, box):
    box.trace(*PYTHON, JOB, 5, 20)
    box.trace(*PYTHON, JOB, 5, 30)
    box.view("diff", "--html", "--by", "shape")
    page.open(box.folder / "vramtrace-diff.html")
    assert [row[1:5] for row in page.rows("#lines")] == [
        ["–", 30 * MIB, "new", "cudaMalloc, 30.0 MiB"],
        [20 * MIB, "–", "removed", "cudaMalloc, 20.0 MiB"],
    ]


def test_names_and_source_stay_text(page, box):
    box.trace(*PYTHON, JOB, 1)
    trace_odd_names(box)
    page.open(report(box))
    assert page.rows("#lines")[0][6] == f"{ODD_FILE}:3 {ODD_SOURCE}"
    assert page.each(".mark title") == ODD_MARKS
    assert len(page.each("h1, img, a[href^=http]")) == 1
    box.view("diff", "--html", "-o", "odd.html")
    page.open(box.folder / "odd.html")
    assert f"{ODD_FILE}:3 {ODD_SOURCE}" in [row[4] for row in page.rows("#lines")]
    assert len(page.each("h1, img, a[href^=http]")) == 1


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_systems_scheme_and_can_be_switched(page, job, scheme):
    page.open(report(job), scheme)

    def is_dark():
        [colour] = page.each("body", "getComputedStyle(it).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    assert is_dark() == (scheme == "dark")
    page.push("nav", "◐")
    assert is_dark() == (scheme != "dark")


def test_runs_with_nothing_or_with_a_cut_say_so(page, box):
    box.trace("true")
    page.open(report(box))
    assert "no allocation was seen" in page.text(".notes")
    box.trace(
        *PYTHON,
        "-c",
        "import os, tinygpu; tinygpu.take(1 << 50); os.kill(os.getpid(), 9)",
        status=-9,
    )
    page.open(report(box))
    assert "was killed" in page.text(".notes")
    assert page.sizes("#oom .figure") == [1 << 50]
    box.view("diff", "--html")
    page.open(box.folder / "vramtrace-diff.html")
    assert "Nothing" in page.text("#before")


def test_the_layer_and_a_mark_choose_what_is_shown(page, job):
    page.open(report(job, "--at", "loaded", "--layer", "driver"))
    assert page.text("#peak .figure") == "16.0 MiB reserved"
