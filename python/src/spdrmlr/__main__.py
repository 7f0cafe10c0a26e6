"""Runs the command that the package holds."""

import os
import subprocess
import sys

from ._program import PROGRAM, environment


def main() -> None:
    arguments = [str(PROGRAM), *sys.argv[1:]]
    if sys.platform == "win32":  # whose exec returns to the shell at once
        sys.exit(subprocess.call(arguments, env=environment()))
    os.execve(PROGRAM, arguments, environment())


if __name__ == "__main__":
    main()
