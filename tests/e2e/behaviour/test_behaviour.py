"""Tracing does not change a program that forks, jumps out of calls or has small stacks."""

import json
import re
import sys

import pytest
from harness import PROGRAMS, SHIM, SOURCES, eventually, line_of, torch_python
from unharmed import assert_allocations_are, assert_unharmed, run_alike

SMALL_RING = {"VRAMTRACE_RING_SIZE": "16K"}


def test_the_shim_links_libc_alone_and_exports_only_hooks(box):
    assert re.findall(r"NEEDED.*\[(.*)\]", box.run("readelf", "-d", SHIM).stdout) == ["libc.so.6"]
    exports = box.run("nm", "-DCj", "--defined-only", SHIM).stdout.splitlines()
    hook = r"cuda|cu[A-Z]|hip|roctx|MTL|CGDirectDisplay|vramtrace_|(at|c10|torch)::"
    hook += r"|THPVariable_Wrap\(|ggml_|tsl::BFCAllocator::|(TFE_Execute|TF_SessionRun)$"
    hook += r"|(dl(m?open|v?sym|close)|_[eE]xit|posix_spawnp?|system|popen|getenv)$"
    hook += r"|(sigaction|(__sysv_)?signal|sig(timed)?wait|sigwaitinfo|(_|sig)?longjmp)$"
    hook += r"|(__longjmp_chk|dl_iterate_phdr|f?chdir|quick_exit)$"
    hook += r"|f?exec|__register_atfork|__asan_default"
    assert "cudaMalloc" in exports
    assert [name for name in exports if not re.match(hook, name)] == []


@pytest.mark.parametrize("doing", ["allocating", "walking", "unloading"])
def test_a_child_that_is_forked_among_busy_threads_has_whole_stacks(box, how, doing):
    command = PROGRAMS / "forks_among_threads", doing, PROGRAMS / "libloaded_without_gpu.so"
    output = box.trace(*command, how=how).stdout
    assert sorted(output.splitlines()) == sorted(box.run(*command).stdout.splitlines())
    assert_allocations_are(box, output)


def test_a_library_may_allocate_under_a_lock_that_its_fork_handler_takes(box, how):
    assert_unharmed(box, how, PROGRAMS / "locks_around_fork")


def test_a_daemon_is_recorded(box, how):
    output = run_alike(box, how, PROGRAMS / "daemonises")
    eventually(lambda: box.json("summary")["complete"])
    assert_allocations_are(box, output)


def test_a_warning_stays_out_of_a_file_that_has_taken_standard_errors_number(box):
    script = (
        "import ctypes as c, os, sys; os.close(2 if sys.argv[1:] else 0); own = open('own', 'w');"
        "c.CDLL('libcudart.so.12').cudaMalloc(c.byref(c.c_void_p()), 3)"
    )
    options = {"how": "preload", "env": {"VRAMTRACE_OUT": "/proc/runs"}}
    assert "not recording" in box.trace(sys.executable, "-c", script, **options).stderr
    box.trace(sys.executable, "-c", script, "close-it", **options)
    assert (box.folder / "own").read_text() == ""


def test_a_pipeline_and_a_substitution_end_with_their_programs(box, how):
    program = PROGRAMS / "outside_main"
    script = f'{program} | tee copy | sort; echo "$({program})"; yes | head -1; exit 4'
    assert_unharmed(box, how, "bash", "-c", script, status=4)


def test_constructors_destructors_and_exit_handlers_are_recorded(box, how):
    assert_unharmed(box, how, PROGRAMS / "outside_main")


@pytest.mark.parametrize("door", ["throw", "longjmp", "cancel", "yield"])
def test_a_thread_that_leaves_a_hook_by_a_side_door_is_still_recorded(box, how, door):
    assert_unharmed(box, how, PROGRAMS / "leaves_hook", door)
    assert box.memory("cuda:0")["frees"] == (2 if door == "yield" else 1)


def test_a_pending_cancellation_waits_for_the_programs_own_point(box, how):
    (box.folder / "no-program").touch(0o755)
    output = run_alike(box, how, PROGRAMS / "pending_cancel", "./no-program", env=SMALL_RING)
    assert "cancelled at stage 2" in output
    assert_allocations_are(box, output)


@pytest.mark.parametrize("where", ["thread", "coroutine", "handler"])
def test_the_shim_needs_little_of_a_small_stack(box, how, where):
    # Lazy binding in the simulated GPU would use more stack than the shim does.
    env = SMALL_RING | {"LD_BIND_NOW": "1"}
    plain = box.run(PROGRAMS / "small_stacks", where, env=env)
    traced = box.trace(PROGRAMS / "small_stacks", where, how=how, env=env)
    assert traced.stdout == plain.stdout
    assert_allocations_are(box, traced.stdout)
    assert int(traced.stderr.split()[0]) - int(plain.stderr) < 2048


@pytest.mark.pytorch
@pytest.mark.parametrize("wheel", ["NEWEST_TORCH", "OLDER_TORCH"])
def test_torch_keeps_its_own_recorders_and_an_error_leaves_no_shape_behind(box, how, wheel):
    script = SOURCES / "behaviour/torch_recorders.py"
    command = *torch_python(wheel), script
    theirs = json.loads(box.trace(*command, how=how).stdout)
    assert theirs == json.loads(box.run(*command).stdout)
    lines = [line_of(script, f"# {label}") for label in ("bare", "first", "second")]
    assert theirs["recorded"] == [[4096, lines[1]], [16384, lines[2]]]
    assert theirs["profiled"] == [4096, 16384, -4096]
    added = [c for c in box.changes() if c["kind"] == "+" and c["api"] == "PyTorch"]
    assert [(c["line"], c["bytes"], c["shape"]) for c in added if c["line"] in lines] == [
        (lines[0], 2048, None),
        (lines[1], 4096, [1024]),
        (lines[2], 16384, [4096]),
    ]


@pytest.mark.parametrize("handler", ["jump", "signal", "once", "allocate"])
def test_a_signal_handler_that_jumps_away_or_allocates_loses_nothing(box, handler):
    printed = box.trace(PROGRAMS / "times_out", handler).stdout
    timeouts, in_loop, in_thread, in_handler = map(int, printed.split())
    view = box.json("lines")
    assert view["complete"]
    sizes = {row["live_bytes"] / row["allocations"]: row["allocations"] for row in view["lines"]}
    assert timeouts == 3000
    # A jump can come after a call has been recorded, and before it has returned.
    assert in_loop <= sizes.pop(3) <= in_loop + timeouts - in_handler
    assert sizes.pop(7, 0) == in_handler
    assert sizes == {5: in_thread, 11: 1}


def test_a_jump_from_a_faults_handler_costs_one_event(box):
    assert_allocations_are(box, box.trace(PROGRAMS / "jumps_from_fault").stdout)
    assert box.json("summary")["lost_events"] == 1


@pytest.mark.parametrize("callback", ["allocate", "wait"])
def test_a_callback_of_dl_iterate_phdr_may_allocate_or_wait_for_a_thread_that_does(box, callback):
    assert_allocations_are(box, box.trace(PROGRAMS / "walks_modules", callback).stdout)


def test_such_a_callback_may_wait_for_the_first_allocation(box):
    box.trace(PROGRAMS / "walks_modules", "first")
    view = box.json("lines")
    assert sorted(row["allocated_bytes"] for row in view["lines"]) == [3, 11]
    assert view["lines"][0]["line"] == line_of(SOURCES / "behaviour/walks_modules.cc", "11));")
    assert ["only the direct caller" in note for note in view["notes"]] == [True]


def test_a_call_that_an_interposer_serves_through_a_helper_counts_once(box):
    preloads = f"{SHIM}:{PROGRAMS}/libdelegating_interposer.so"
    output = box.run(PROGRAMS / "odd_stacks", env={"LD_PRELOAD": preloads}).stdout
    assert_allocations_are(box, output)
    memory = box.memory("cuda:0")
    assert (memory["frees"], memory["live_bytes"]) == (memory["allocations"], 0)
    assert box.json("summary")["notes"] == []


@pytest.mark.parametrize("depth", [300, 1000, 20_000])
def test_a_deep_native_stack_keeps_both_ends(box, depth):
    assert_allocations_are(box, box.trace(PROGRAMS / "deep_stack", depth).stdout)
    [group] = box.json("live", "--by", "stack")["groups"]
    functions = [frame["function"] for frame in group["stack"]]
    left_out = [re.fullmatch(r"\((\d+) frames left out\)", name or "") for name in functions]
    assert functions.count("AtDepth") + sum(int(it[1]) for it in left_out if it) == depth + 1
