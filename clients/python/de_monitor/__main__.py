"""`python -m de_monitor`: the program that the wheel carries, for when its folder is not on the PATH."""

import os
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, distribution


def main() -> None:
    try:
        files = distribution("de-monitor").files or []
    except PackageNotFoundError:
        sys.exit("Only de-monitor's client is installed here. The program is in the de-monitor wheel.")
    program = next(str(file.locate()) for file in files if file.name in ("de-monitor", "de-monitor.exe"))
    if sys.platform == "win32":
        # There `exec` returns to the shell at once, and loses the exit status.
        sys.exit(subprocess.call([program, *sys.argv[1:]]))
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
