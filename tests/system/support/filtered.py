"""Runs a program under a seccomp filter, as systemd or a container would.

filtered.py without CALL,... PROGRAM...    these calls fail as if the kernel lacked them
filtered.py failing CALL,... PROGRAM...    these calls fail with EIO
filtered.py only CALL,... PROGRAM...       all other calls fail with EPERM
"""

import ctypes
import errno
import os
import sys

ALLOW, ERRNO, EQUAL, PR_SET_SECCOMP = 0x7FFF0000, 0x00050000, 4, 22


class Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("values", ctypes.c_uint64 * 2),
    )


def main(mode, calls, *command):
    default, action = {
        "without": (ALLOW, ERRNO | errno.ENOSYS),
        "failing": (ALLOW, ERRNO | errno.EIO),
        "only": (ERRNO | errno.EPERM, ALLOW),
    }[mode]
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(default))

    def add(call, *comparisons):
        number = library.seccomp_syscall_resolve_name(call.encode())
        if number >= 0:
            array = (Comparison * len(comparisons))(*comparisons)
            assert library.seccomp_rule_add_array(context, action, number, len(array), array) == 0

    for call in calls.split(","):
        add(call)
    if mode == "without" and "seccomp" in calls.split(","):
        add("prctl", Comparison(0, EQUAL, (PR_SET_SECCOMP, 0)))
    assert library.seccomp_load(context) == 0
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
