"""The tensoryard command."""

import os
import signal
import sys

from tensoryard._program import PROGRAM, program_environment


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(PROGRAM, [str(PROGRAM), *sys.argv[1:]], program_environment())


if __name__ == "__main__":
    main()
