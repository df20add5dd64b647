"""Each kind of fault gets its verdict, and following the advice mends it."""

import json
import re

import pytest
from harness import MIB, SOURCES, VRAMTRACE, Sandbox, line_of, torch_python

pytestmark = pytest.mark.pytorch

FAULTS = SOURCES / "verdicts/faults.py"
ALARM = re.compile("GROWING|GARBAGE|OUT OF MEMORY|WRONG GPU|to reserve less")
ROOMY = ["stranded_requests", "validation_results", "second_loop", "models_of_folds", "cycle"]
ROOMY += ["new_streams", "pinned_weights", "one_pass"]
CROWDED = ["graph_pool", "other_stream", "retry", "all_at_once", "halving"]
ROOMY_MENDED = [*(f"{case}-mended" for case in ROOMY), "cycle-collected"]
CROWDED_MENDED = [*(f"{case}-mended" for case in CROWDED), "all_at_once-fused"]
SMALL = {"SIMGPU_CAPACITY": str(256 * MIB)}
EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}


class Case:
    def __init__(self, box, line):
        self.box = box
        vars(self).update(json.loads(line))
        [self.trace] = box.files(f"pid{self.pid}.vrt")

    def view(self, view, *options):
        return self.box.view(view, self.trace, *options)

    def json(self, view):
        return self.box.json(view, self.trace)

    def alarms(self):
        return [row for row in self.json("leaks")["leaks"] if not row["minor"]]

    def failure(self):
        [verdict] = self.json("summary")["out_of_memory"]
        return verdict


def trace(box, torch, names, **env):
    output = box.trace(*torch_python(torch), FAULTS, *names, env=env).stdout
    return {case.name: case for case in (Case(box, line) for line in output.splitlines())}


@pytest.fixture(scope="module", params=["NEWEST_TORCH", "OLDER_TORCH"])
def cases(request, tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("faults"))
    roomy = [*ROOMY, *ROOMY_MENDED, "longer_requests", "large_batch-roomy"]
    crowded = [*CROWDED, *CROWDED_MENDED, "split_segment", "large_batch"]
    return trace(box, request.param, roomy) | trace(box, request.param, crowded, **SMALL)


@pytest.mark.parametrize("name", ROOMY_MENDED + CROWDED_MENDED)
def test_a_mended_program_succeeds_and_raises_no_alarm(cases, name):
    assert cases[name].status == 0
    assert not ALARM.search(cases[name].view("summary", "--fail-over", "1GiB"))


def test_one_request_in_25_is_found_and_only_those_are_counted(cases):
    case = cases["stranded_requests"]
    [leak] = case.alarms()
    assert (leak["steps"], leak["blocks"]) == (500, case.result["blocks"])
    assert leak["bytes"] == case.result["bytes"]
    assert leak["bytes_per_step"] == round(case.result["bytes"] / 500)


def test_growth_in_validation_is_per_epoch_and_says_when_the_device_is_full(cases):
    case = cases["validation_results"]
    [leak] = case.alarms()
    assert (leak["line"], leak["steps"]) == (line_of(FAULTS, "# Results."), 5)
    assert (leak["bytes_per_step"], leak["blocks"]) == (3 * MIB, 15)
    assert leak["steps_until_full"] == pytest.approx((16 << 10) / 3, rel=0.01)
    assert case.json("leaks")["loops"][0]["steps"] == 200
    assert case.json("summary")["leaks"] == case.json("leaks")["leaks"]
    assert "cuda:0 is full after about 5,400 more" in case.view("summary")
    assert "+3.0 MiB an outer turn at" in case.view("top")


def test_a_second_loop_has_its_own_steps_and_the_shape_of_its_survivors(cases):
    case = cases["second_loop"]
    [leak] = case.alarms()
    assert (leak["steps"], leak["bytes_per_step"], leak["shape"]) == (20, MIB, [2048, 128])
    assert case.json("leaks")["loops"][0]["steps"] == 50


def test_a_model_that_is_kept_from_each_fold_is_a_leak(cases):
    [leak] = cases["models_of_folds"].alarms()
    assert (leak["steps"], leak["bytes_per_step"]) == (4, 4 * MIB)


@pytest.mark.parametrize("name", ["one_pass", "one_pass-mended", "retry", "all_at_once"])
def test_layers_and_parameters_are_no_steps(cases, name):
    answer = cases[name].json("leaks")
    assert (answer["leaks"], answer["loops"][0]["verdict"]) == ([], "cannot_tell")
    assert cases[name].view("leaks").startswith("cannot tell")


def test_a_cycle_is_garbage(cases):
    assert [leak["kind"] for leak in cases["cycle"].alarms()] == ["garbage"]
    assert "break it, or call gc.collect()" in cases["cycle"].view("summary")


def test_a_stream_for_each_call_grows_reserved_memory_in_every_view(cases):
    case, mended = cases["new_streams"], cases["new_streams-mended"]
    [leak] = case.alarms()
    assert (leak["kind"], leak["line"]) == ("reserved", line_of(FAULTS, "# The streams' buffer."))
    assert (leak["steps"], leak["bytes_per_step"]) == (20, 16 * MIB)

    [split] = case.json("summary")["processes"][0]["reserved"]
    assert split["peak_bytes"] == case.result["reserved"] == 22 * 16 * MIB
    assert (split["streams"], split["stream_cache_bytes"]) == (19, 19 * 16 * MIB)
    assert re.search(r"(would show|hold) (about )?352.0 MiB", case.view("summary"))
    stats = case.json("stats")
    assert (stats["reserved"], stats["waste"]) == (split, 20 * 16 / (16 << 10))
    assert "make the stream once" in stats["advice"][0]

    for budget in (
        ["summary", case.trace, "--fail-over", "100M"],
        ["diff", mended.trace, case.trace, "--fail-over", "5%"],
    ):
        assert "reserved" in case.box.run(VRAMTRACE, *budget, status=1).stderr
        case.box.run(VRAMTRACE, *budget, "--layer", "in_use")
    assert "reserved memory grew" in case.box.view("diff", mended.trace, case.trace)


def test_pinned_memory_says_how_much_is_rounding(cases):
    for name, locked in (("pinned_weights", 80), ("pinned_weights-mended", 64)):
        [split] = cases[name].json("summary")["processes"][0]["reserved"]
        assert (split["peak_bytes"], split["rounding_bytes"]) == (locked * MIB, (locked - 50) * MIB)
    assert "in one buffer" in cases["pinned_weights"].view("summary")


def test_a_step_that_would_not_have_fitted_is_no_fragmentation(cases):
    verdict = cases["large_batch"].failure()
    assert verdict["cached_bytes"] >= verdict["bytes"], "the case has lost its point"
    assert (verdict["cause"], verdict["recovered"]) == ("live_blocks", False)
    assert verdict["step_bytes"] == pytest.approx(
        cases["large_batch-roomy"].result["peak"], rel=0.05
    )
    weights = 4 * (2 * 512 * 2048 + 2048 + 512) * 4
    assert verdict["before_attempt_bytes"] == pytest.approx(3 * weights, abs=17 * MIB)
    assert verdict["before_attempt_bytes"] + verdict["attempt_bytes"] == verdict["in_use_bytes"]


def test_fragmentation_names_the_block_that_pins_the_segment(cases):
    verdict = cases["split_segment"].failure()
    pin = verdict["cache"]["pins"][0]
    assert (verdict["cause"], pin["line"]) == ("fragmentation", line_of(FAULTS, "# The pin."))
    assert (pin["bytes"], pin["segment_bytes"]) == (24 * MIB, 150 * MIB)


def test_expandable_segments_mend_what_they_are_advised_for(cases, box):
    names = ["split_segment", "longer_requests"]
    for name, mended in trace(box, "NEWEST_TORCH", names, **EXPANDABLE, **SMALL).items():
        assert EXPANDABLE["PYTORCH_CUDA_ALLOC_CONF"] in cases[name].view("summary")
        assert (mended.status, ALARM.search(mended.view("summary"))) == (0, None)


@pytest.mark.parametrize(
    ("name", "key", "advice"),
    [
        ("graph_pool", "graph_pool_bytes", "delete the graph"),
        ("other_stream", "stream_cache_bytes", "on one stream"),
    ],
)
def test_memory_that_is_kept_for_another_pool_or_stream_is_told_apart(cases, name, key, advice):
    verdict = cases[name].failure()
    assert (verdict["cause"], verdict["cache"][key] >= 150 * MIB) == ("other_pool", True)
    summary = cases[name].view("summary")
    assert (advice in summary, "expandable" in summary) == (True, False)


def test_a_retry_that_the_failed_attempt_crowds_out_says_so(cases):
    verdict = cases["retry"].failure()
    assert (verdict["recovered"], verdict["count"]) == (False, 2)
    assert verdict["earlier_attempt_bytes"] > 128 * MIB > verdict["attempt_bytes"]
    assert "retry after the `except` block" in cases["retry"].view("summary")
    assert cases["retry-mended"].failure()["recovered"]


def test_an_optimizers_temporary_is_told_from_its_state(cases):
    assert "not state: give the optimizer foreach=False or fused=True" in cases["all_at_once"].view(
        "summary"
    )


def test_a_recovery_lists_its_attempts_and_its_budget_follows_the_exit_status(cases):
    for case in cases["halving"], cases["halving-mended"]:
        verdict = case.failure()
        assert verdict["recovered"]
        assert [attempt["bytes"] for attempt in verdict["attempts"]] == [800 * MIB, 400 * MIB]
        budget = case.box.run(
            VRAMTRACE, "summary", case.trace, "--fail-over", "1G", status=case.status
        )
        assert budget.stdout.index("peak") < budget.stdout.index("recovered: 2 attempts")
        assert ("exited with status 1" in budget.stderr) == (case.status == 1)


def test_a_thread_that_opens_a_context_on_another_gpu_is_named(box):
    names = ["thread_on_first_gpu", "thread_on_first_gpu-mended"]
    case, mended = trace(box, "NEWEST_TORCH", names).values()
    context = case.json("summary")["processes"][0]["contexts"][0]
    assert (context["device"], context["line"]) == ("cuda:0", line_of(FAULTS, "# The context."))
    assert context["thread"] == case.result["thread"]
    assert "and nothing else on cuda:0" in case.view("summary")
    assert [row["device"] for row in mended.json("summary")["gpus"]] == ["cuda:1"]
    assert not ALARM.search(mended.view("summary"))


def test_tensors_that_are_asleep_are_not_in_use_and_waking_counts_them_once(box):
    [case] = trace(box, "NEWEST_TORCH", ["sleeping_pool"]).values()
    assert case.status == 0
    [process] = case.json("summary")["processes"]
    layers = {row["layer"]: row for row in process["memory"]}
    assert (layers["in_use"]["peak_bytes"], layers["in_use"]["live_bytes"]) == (
        600 * MIB,
        512 * MIB,
    )
    assert (layers["driver"]["peak_bytes"], layers["driver"]["live_bytes"]) == (
        602 * MIB,
        512 * MIB,
    )
    assert process["split"][0]["tensor_bytes"] + process["split"][0]["cache_bytes"] == 602 * MIB
