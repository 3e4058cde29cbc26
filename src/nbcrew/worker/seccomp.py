"""A system-call filter for what Landlock leaves open: sockets, file metadata and shared state."""

from __future__ import annotations

import ctypes
import errno
import os
import platform
import socket
import struct

# Each machine's audit code, and its column in the tables of call numbers below.
_MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_Calls = dict[str, tuple[int | None, int | None]]
_DENIED: _Calls = {
    "socket": (41, 198), "io_uring_setup": (425, 425), "truncate": (76, 45),
    "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7), "setxattrat": (463, 463),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16),
    "removexattrat": (466, 466), "file_setattr": (469, 469),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219),
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195),
    "semget": (64, 190), "semop": (65, 193), "semctl": (66, 191), "semtimedop": (220, 192),
    "msgget": (68, 186), "msgsnd": (69, 189), "msgrcv": (70, 188), "msgctl": (71, 187),
}  # fmt: skip
# These succeed and do nothing: joblib and shutil make them on scratch files, and stop on an error.
_IGNORED: _Calls = {
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452),
}  # fmt: skip
_OWN_PROCESS: _Calls = {"prlimit64": (302, 261)}
_SIGNALS: _Calls = {
    "kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131), "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240), "pidfd_send_signal": (424, 424),
}  # fmt: skip
_SOCKETPAIR, _UTIMENSAT = (53, 199), (280, 88)
_LANDLOCK_SCOPES_SIGNALS = 6

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _MACHINE, _ARGUMENTS = 0, 4, 16  # Offsets in struct seccomp_data.
_ALLOW, _ERROR, _X32_CALLS = 0x7FFF0000, 0x00050000, 0x40000000
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2


def install(landlock_version: int) -> None:
    if platform.machine() not in _MACHINES:
        raise OSError(f"there is no system-call filter for {platform.machine()}")
    steps = _program(landlock_version)
    code = ctypes.create_string_buffer(b"".join(steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_SECCOMP, _MODE_FILTER, program, 0, 0):
        raise OSError(ctypes.get_errno(), "the system-call filter was refused")


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)


def _program(landlock_version: int) -> list[bytes]:
    machine, column = _MACHINES[platform.machine()]
    allow, deny = _step(_RETURN, _ALLOW), _step(_RETURN, _ERROR | errno.EPERM)
    ignore = _step(_RETURN, _ERROR)  # Error number 0: success, with no call made.
    steps = [_step(_LOAD, _MACHINE), _step(_IF_EQUAL, machine, 1), deny]
    steps += [_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _X32_CALLS, 0, 1), deny]

    def on(calls: _Calls, *body: bytes) -> None:
        for numbers in calls.values():
            if (number := numbers[column]) is not None:
                steps.extend([_step(_IF_EQUAL, number, 0, len(body)), *body])

    on(_DENIED, deny)
    on(_IGNORED, ignore)
    # With no times given it must fail, or Path.touch concludes that the file exists.
    on(
        {"utimensat": _UTIMENSAT},
        _step(_LOAD, _ARGUMENTS + 16),
        _step(_IF_EQUAL, 0, 1),
        ignore,
        deny,
    )
    on(
        _OWN_PROCESS | (_SIGNALS if landlock_version < _LANDLOCK_SCOPES_SIGNALS else {}),
        _step(_LOAD, _ARGUMENTS),
        _step(_IF_EQUAL, 0, 2),
        _step(_IF_EQUAL, os.getpid(), 1),
        deny,
        allow,
    )
    # One of a pair of datagram sockets could still send to any address.
    on(
        {"socketpair": _SOCKETPAIR},
        _step(_LOAD, _ARGUMENTS + 8),
        _step(_AND, 0xF),
        _step(_IF_EQUAL, socket.SOCK_STREAM, 1),
        deny,
        allow,
    )
    return [*steps, allow]
