"""Starts the command that the wheel carries, under the name that it was called by."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and an ignored signal stays so across exec.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    # Custom handlers run in the environment that inferry was installed in.
    os.environ.setdefault("INFERRY_PYTHON", sys.executable)
    name = "inferry" if __name__ == "__main__" else Path(sys.argv[0]).name
    os.execv(Path(__file__).with_name("bin") / "inferry", [name, *sys.argv[1:]])


if __name__ == "__main__":
    main()
