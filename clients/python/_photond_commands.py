"""The commands `photond` and `photonctl` of a wheel that holds those programs.

Each replaces Python with the real program, which so keeps the command's pid, signals, descriptors
and exit status. This module is outside the package because importing that would load NumPy.
"""

import os
import signal
import sys


def _become(name: str) -> None:
    # Python ignores these two signals, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "photond", "bin", name)
    # The daemon seeks photond-usd on PATH, and pip has put that beside this command.
    scripts = os.path.dirname(os.path.realpath(sys.argv[0]))
    os.environ["PATH"] = scripts + os.pathsep + os.environ.get("PATH", os.defpath)
    os.execv(program, [program, *sys.argv[1:]])


def photond() -> None:
    _become("photond")


def photonctl() -> None:
    _become("photonctl")
