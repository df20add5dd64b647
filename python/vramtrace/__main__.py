"""`python -m vramtrace` runs the command, for an installation whose scripts are not on PATH."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # An editable installation has the sources in one folder and the command in another.
    places = [Path(folder, "bin/vramtrace") for folder in sys.modules["vramtrace"].__path__]
    for command in filter(Path.exists, places):
        # Python sets these signals to be ignored, and the traced program would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv(command, ["vramtrace", *sys.argv[1:]])
    print(f"vramtrace: {places[0]} is not there; install the package with pip", file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main()
