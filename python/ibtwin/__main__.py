"""The `ibtwin` command that the package carries."""

import os
import signal
import sys

from ibtwin.connection import COMMAND


def main() -> None:
    # Python ignores these, and a command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, [COMMAND, *sys.argv[1:]])


if __name__ == "__main__":
    main()
