"""A leak's keeper is named, with the line that stores it and a mend that works."""

import contextlib
import os
import re
import signal

import pytest
from harness import MIB, ROOT, VRAMTRACE, eventually, line_of, torch_python
from walks import KEEPERS, assert_race_is_harmless, walks_of

pytestmark = pytest.mark.pytorch

LEAKING = KEEPERS / "leaking.py"
WHEELS = ["NEWEST_TORCH", "OLDER_TORCH"]
LEAKS = {
    "graph": ("state.metric.total -> autograd graph", "autograd_graph", ".detach()"),
    "view": ("state.firsts[*]", "view", "only 256 B of each 2.0 MiB block"),
    "exception": ("state.errors[*] -> traceback", "exception", "str(error)"),
    "cache": ("scaled -> lru_cache[*]", "variable", "maxsize"),
    "garbage": ("(cycle: Request.on_done.__self__).features", "garbage", "break that cycle"),
}


def leaking(*case, wheel="NEWEST_TORCH"):
    return *torch_python(wheel), LEAKING, *case


def alarms(box):
    return [row for row in box.json("leaks")["leaks"] if not row["minor"]]


@contextlib.contextmanager
def serving(box, case, *options):
    with box.start(VRAMTRACE, *options, *leaking(case)) as program:
        assert program.stdout.readline() == "serving\n"
        yield program
        program.communicate()


@pytest.mark.parametrize("wheel", WHEELS)
@pytest.mark.parametrize("case", LEAKS)
def test_the_first_screen_names_the_keeper_and_its_line(box, case, wheel):
    path, how, mend = LEAKS[case]
    screen = box.trace(*leaking(case, wheel=wheel)).stderr
    line = line_of(LEAKING, f"# {case}")
    assert f"kept by {path}\n" in screen
    assert re.search(rf"probably \w+ at \S*leaking.py:{line}\b", screen), screen
    assert mend in screen
    for row in alarms(box):
        keeper = row["keepers"][0]
        assert (keeper["path"], keeper["how"], keeper["line"]) == (path, how, line)
        assert keeper["bytes"] == pytest.approx(row["bytes"], rel=0.1)


@pytest.mark.parametrize("case", LEAKS)
def test_the_mend_works(box, case):
    box.trace(*leaking(case, "mended"))
    assert alarms(box) == []


@pytest.mark.parametrize(
    ("case", "path", "how"),
    [("library", "logging.root.kept[*]", "variable"), ("native", "native code", "native")],
)
def test_what_the_users_names_do_not_reach_is_found_by_the_exit(box, case, path, how):
    box.trace(*leaking(case))
    [[keeper]] = [row["keepers"] for row in alarms(box)]
    assert path in keeper["path"]
    assert (keeper["how"], keeper["blocks"]) == (how, 20)


@pytest.mark.parametrize("wheel", WHEELS)
def test_a_retry_in_except_blames_the_traceback(box, wheel):
    box.env["SIMGPU_CAPACITY"] = str(512 * MIB)
    screen = box.trace(*leaking("retry", wheel=wheel), status=1).stderr
    assert "480.0 MiB is kept by (the exception being handled) -> traceback" in screen
    assert "retry after the `except` block" in screen
    [failure] = box.json("summary")["out_of_memory"]
    assert (failure["keepers"][0]["how"], failure["keepers"][0]["blocks"]) == ("exception", 6)
    box.trace(*leaking("retry", "mended", wheel=wheel))


def test_an_out_of_memory_by_growth_names_the_keeper_and_not_fragmentation(box):
    box.trace(*leaking("joining"), status=1, env={"SIMGPU_CAPACITY": str(1024 * MIB)})
    [failure] = box.json("summary")["out_of_memory"]
    assert failure["cause"] == "live_blocks"
    assert failure["keepers"][0]["path"] == "predictions.joined (local of joining)"
    groups = box.json("live", "--at", "oom", "--by", "keeper")["groups"]
    assert groups[0]["kept_by"] == failure["keepers"][0]["path"]


def test_at_a_prompt_the_last_error_is_the_keeper(box):
    (box.folder / "cells").write_text(
        "import torch\n"
        "def step(): hidden = torch.empty(400 << 20, dtype=torch.int8, device='cuda'); 1 / 0\n\n"
        "step()\nstep()\n"
    )
    with (box.folder / "cells").open() as cells:
        command = *torch_python("NEWEST_TORCH"), "-i"
        box.trace(*command, stdin=cells, env={"SIMGPU_CAPACITY": str(512 * MIB)})
    text = box.view("live", "--at", "oom")
    assert "400.0 MiB is kept by sys.last_traceback -> traceback" in text
    assert "set sys.last_traceback" in text


def test_a_functions_local_is_found_while_it_grows_and_outlives_kill_9(box):
    with serving(box, "serve", "--no-log"):
        eventually(lambda: box.files("*.vrt") and any(row["keepers"] for row in alarms(box)))
        assert "kept by sessions[*] (local of serve)" in box.view("top", "--once")
        os.kill(box.json("summary")["processes"][0]["pid"], signal.SIGKILL)
    [row] = alarms(box)
    [keeper] = row["keepers"]
    assert keeper["path"] == "sessions[*] (local of serve)"
    assert (keeper["file"], keeper["line"]) == (str(LEAKING), line_of(LEAKING, "# serve"))
    assert keeper["blocks"] == pytest.approx(row["blocks"], abs=2)
    box.view("report", "-o", "page.html")
    assert "kept by sessions[*]" in (box.folder / "page.html").read_text()


def test_a_hook_under_trainer_is_found_inside_a_function(box):
    box.use_clients()
    screen = box.trace(*leaking("trainer"), env={"SIMGPU_DEVICES": "1"}).stderr
    assert "kept by seen[*] (local of trainer)" in screen
    assert f"leaking.py:{line_of(LEAKING, '# trainer')}" in screen


def test_a_healthy_run_is_walked_only_on_demand_and_at_its_exit(box):
    with serving(box, "healthy"):
        eventually(
            lambda: box.files("*.vrt") and (box.json("leaks")["loops"][0]["steps"] or 0) > 300
        )
        assert walks_of(box) == []
        groups = box.json("live", "--by", "keeper", "--device", "cuda:0")["groups"]
        held = {group["kept_by"]: group["bytes"] for group in groups}
        assert held["model[*].weight (local of healthy)"] == 6 * MIB
    assert len(walks_of(box)) == 2


def test_no_keepers_never_walks(box):
    screen = box.run(VRAMTRACE, "--no-keepers", *leaking("view")).stderr
    assert "GROWING" in screen
    assert "kept by" not in screen
    assert walks_of(box) == []


def test_it_stands_back_in_a_sandbox_that_kills_for_a_child(box):
    screen = box.trace(*leaking("sandboxed")).stderr
    assert "GROWING" in screen
    assert "the program has a seccomp filter" in screen


def test_the_pytest_marker_says_what_keeps_the_excess(box):
    box.use_clients()
    box.env["PYTHONPATH"] += f":{ROOT / 'python'}"
    (box.folder / "test_it.py").write_text(
        "import pytest, torch\n"
        "cache = []\n"
        "@pytest.mark.limit_gpu_memory('1 MiB')\n"
        "def test_it():\n"
        "    cache.append(torch.empty(1 << 20, device='cuda'))\n"
    )
    command = *torch_python("NEWEST_TORCH"), "-m", "pytest", "-p", "vramtrace.pytest_plugin"
    output = box.trace(*command, "test_it.py", status=1).stdout
    assert re.search(r"4\.0 MiB +1 +test_it\.cache\[\*\] +test_it\.py:5", output), output


def test_no_key_of_a_dict_reaches_the_trace(box):
    box.trace(*torch_python("NEWEST_TORCH"), KEEPERS / "planted.py", "cuda", status=-signal.SIGKILL)
    paths = [path for walk in walks_of(box) for path in walk["blocks"]]
    assert "nested[*][*][*]" in paths
    assert not [path for path in paths if "hunter2" in path]


@pytest.mark.parametrize("wheel", WHEELS)
def test_walks_beside_training_threads_change_no_count(box, wheel):
    assert_race_is_harmless(box, torch_python(wheel), 100, "cuda")


@pytest.mark.soak
def test_ten_thousand_walks_beside_training_threads(box):
    assert_race_is_harmless(box, torch_python("NEWEST_TORCH"), 10_000, "cuda")


@pytest.mark.parametrize("wheel", WHEELS)
def test_a_graph_is_not_blamed_for_what_lies_beside_its_nodes(box, wheel):
    box.trace(*torch_python(wheel), KEEPERS / "neighbours.py")
    saved = [block for block in box.json("live", "--all")["blocks"] if block["shape"] == [7]]
    assert [block["kept_by"] for block in saved] == ["newer[*] -> autograd graph"] * 600
