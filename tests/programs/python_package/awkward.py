"""Uses the package without PyTorch, in the ways that could harm a program."""

import contextlib
import ctypes
import os
import signal
import sys
import threading
import types

import vramtrace
from vramtrace import _client

runtime = ctypes.CDLL("libcudart.so.12")
tracker = vramtrace.MemTracker()


def take(mebibytes):
    assert (
        runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(mebibytes << 20)) == 0
    )


def raises(kind, action):
    try:
        action()
    except kind as error:
        return str(error)
    raise AssertionError("it did not raise")


def has_no_child():
    raises(ChildProcessError, os.wait)


def forks():
    with vramtrace.region("across") as across:
        child = os.fork()
    if child == 0:
        assert "another process" in raises(vramtrace.Error, lambda: across.peak)
        take(4)
        os._exit(int(tracker.get_allocate_usage()))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 4
    assert across.peak == 1 << 20


def closes_descriptors():
    os.closerange(3, 1024)
    with open("own", "w+") as own:
        tracker.track()
        assert own.read() == ""


def asks_from_threads():
    failures = []
    threading.excepthook = failures.append

    def work():
        for _ in range(100):
            with vramtrace.region("thread") as region:
                assert tracker.get_allocate_usage() == 1
            assert region.peak == 1 << 20

    threads = [threading.Thread(target=work) for _ in range(8)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert failures == []


def is_interrupted():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for step in range(300):
        with contextlib.suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, (step + 1) * 1e-6)
            while True:
                _client.ask("host")
        assert tracker.get_allocate_usage() == 1


def names_a_bad_device():
    with vramtrace.region(device="gpu7") as region:
        assert "until it has ended" in raises(vramtrace.Error, lambda: region.peak)
    assert '"gpu7" is not a device' in raises(vramtrace.Error, lambda: region.peak)
    assert "-1 is not a device" in raises(vramtrace.Error, vramtrace.MemTracker(device=-1).track)
    assert "not dict" in raises(TypeError, lambda: vramtrace.describe({}))
    vramtrace.mark("nul\0 and \udcff")


def runs_on_mps():
    """A stand-in for torch.mps, and a pool for Metal's buffers."""
    space = types.SimpleNamespace
    sys.modules["torch"] = space(
        mps=space(current_allocated_memory=iter([100, 700]).__next__),
        backends=space(mps=space(is_available=lambda: True)),
    )
    report = ctypes.CFUNCTYPE(None, *[ctypes.c_char_p] * 2, *[ctypes.c_size_t] * 2)
    hooks = (ctypes.c_void_p * 2).in_dll(ctypes.CDLL(None), "vramtrace_hooks")
    with vramtrace.region() as region:
        report(hooks[1])(b"heap", b"metal:0", 0x1000, 4096)
    assert (region.device, region.change) == ("metal:0", 4096)
    assert region.tensors == vramtrace.Span(100, 700)


take(1)
assert tracker.get_allocate_usage() == 1
globals()[sys.argv[1]]()
assert tracker.get_allocate_usage() == 1
