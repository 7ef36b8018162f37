"""The `kerngrad` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command line, and gives its exit status."""
    # Python's handler would wait for the command to finish.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["kerngrad", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
