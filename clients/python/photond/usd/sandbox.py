"""Enters the sandbox that the importer has prepared: see pt_sandbox_prepare in the daemon."""

import ctypes
import os
import struct

# These calls have the same numbers on every architecture.
_LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT_SELF = 445, 446
_RULE_PATH_BENEATH, _READ_FILE, _READ_DIR = 1, 1 << 2, 1 << 3
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, _INSTRUCTION_BYTES = 22, 2, 8


def _call(function: str, *arguments: int | bytes) -> None:
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*words) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _restrict_files(ruleset: int, readable: list[str]) -> None:
    for folder in readable:
        # The handle stays open, since on 9p a rule holds only while its folder is open.
        rule = struct.pack("=Qi", _READ_FILE | _READ_DIR, os.open(folder, os.O_PATH))
        _call("syscall", _LANDLOCK_ADD_RULE, ruleset, _RULE_PATH_BENEATH, rule, 0)
    _call("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _restrict_calls(file: int) -> None:
    code = os.pread(file, os.fstat(file).st_size, 0)
    os.close(file)
    kept = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // _INSTRUCTION_BYTES, ctypes.addressof(kept))
    _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program, 0, 0)


def enter(ruleset: int, filter_file: int, readable: list[str]) -> None:
    """Confines this process for good. A descriptor is -1 if the kernel lacks that part."""
    if len(os.listdir("/proc/self/task")) > 1:
        raise OSError("a library has started a thread, which would not be confined")
    if ruleset >= 0:
        _restrict_files(ruleset, readable)
    if filter_file >= 0:
        _restrict_calls(filter_file)
