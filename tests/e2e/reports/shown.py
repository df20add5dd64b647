"""What the tests of the report, the exports and top share."""

import importlib
import sys

from harness import ROOT, SOURCES, line_of, prerequisite

SHOWN = SOURCES / "reports"
JOB = SHOWN / "job.py"
PYTHON = "env", f"PYTHONPATH={ROOT / 'python'}:{SHOWN / 'site-packages'}", sys.executable

# Each would run, link or end something in HTML, Markdown or a spreadsheet.
ODD_FILE = "=<img src=x onerror=alert(1)>|`@me.py"
ODD_SOURCE = "kept = take(4096)  # </script><b>|`` [a](http://b) &amp; **c** é😀 \\| <!--"
ODD_MARKS = ['=1+1,"x"', " @SUM(A1)", "-2", "+3", "</script><h1>mark</h1>"]


def consumer(module):
    """A module that reads what vramtrace writes. scripts/test installs them."""
    folder = f"{prerequisite('CACHE')}/consumers"
    if folder not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(module)


def place(label, source=JOB):
    return f"{source.name}:{line_of(source, label)}"


def trace_odd_names(box):
    marks = [f"vramtrace.mark({name!r}); take(1)" for name in ODD_MARKS]
    lines = ["import vramtrace", "from tinygpu import take", ODD_SOURCE, *marks]
    (box.folder / ODD_FILE).write_text("\n".join(lines))
    box.trace(*PYTHON, ODD_FILE)
