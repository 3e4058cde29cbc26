"""Stands in for `python`, showing nbcrew's own code only what Windows has.

To that code `sys.platform` is "win32", and POSIX's modules, names and arguments are refused.
Other code sees the real system. This exercises the portable paths; it is not Windows.
"""

import asyncio.selector_events
import builtins
import mmap
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import types
from pathlib import Path

MODULES = "fcntl grp posix pty pwd py_landlock readline resource syslog termios tty"
MISSING = {
    os: """O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK WNOHANG chown fchmod fork getegid geteuid
        getgid getloadavg getpgid getuid killpg mkfifo nice posix_fallocate pread pwrite
        register_at_fork sched_getaffinity set_blocking setsid statvfs sysconf uname wait""",
    signal: """ITIMER_REAL SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGSTOP SIGUSR1 alarm
        getitimer pthread_kill pthread_sigmask setitimer""",
    socket: "AF_UNIX recv_fds send_fds",
    select: "epoll poll",
    mmap: "MAP_PRIVATE MAP_SHARED PROT_READ PROT_WRITE",
    sys: "",
}
ANSWERS = {(sys, "platform"): "win32", (os, "name"): "nt"}


def called_by_nbcrew():
    names = sys._getframe(2).f_globals
    is_guard = str(names.get("__file__")).endswith("worker/guard.py")
    return is_guard or str(names.get("__name__")).partition(".")[0] == "nbcrew"


class Narrowed(types.ModuleType):
    def __getattribute__(self, name):
        if (self, name) in ANSWERS and called_by_nbcrew():
            return ANSWERS[self, name]
        if name in MISSING.get(self, ()) and called_by_nbcrew():
            raise AttributeError(f"Windows has no {name}")
        return super().__getattribute__(name)


def refuse(owner, name, when, error=OSError):
    real = getattr(owner, name)

    def checked(*args, **kwargs):
        if when(*args, **kwargs) and called_by_nbcrew():
            raise error(f"Windows refuses this {name}: {args[:1]}")
        return real(*args, **kwargs)

    setattr(owner, name, checked)


def narrow():
    for module, names in MISSING.items():
        MISSING[module] = set(names.split())
        module.__class__ = Narrowed
    modules = MODULES.split()
    refuse(builtins, "__import__", lambda name, *_, **__: name in modules, ImportError)
    refuse(subprocess.Popen, "__init__", lambda *_, **k: k.get("pass_fds") or k.get("preexec_fn"))
    refuse(select, "select", lambda read, *_: not all(isinstance(r, socket.socket) for r in read))
    refuse(asyncio.selector_events.BaseSelectorEventLoop, "add_reader", lambda *_: True)
    refuse(os, "kill", lambda _, number: number == 0)  # There it sends Ctrl-C.


if __name__ == "__main__":
    narrow()
    sys.executable = str(Path(__file__).with_name("python"))  # The test puts a launcher there.
    words = [word for word in sys.argv[1:] if word not in ("-I", "-S")]
    sys.argv = words[1:] if words[0] in ("-c", "-m") else words
    if words[0] == "-c":
        exec(words[1], {})
    elif words[0] == "-m":
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(words[0], run_name="__main__")
