"""Run by test_confinement.py, as any user, in an empty folder: prints what a worker could do.

Every target is a file or a loopback socket that this script makes.
"""

import asyncio
import json
import os
import select
import socket
import sys
from pathlib import Path

import psutil

from nbcrew.worker import Worker

HERE = Path.cwd()
PROJECT = HERE / "project"
FILES = """
    project/.env project/.git/config project/data/table.csv project/data/deep/.token
    project/notebooks/named.txt project/notebooks/helper.py outside/file opened/file
"""
SPAWN = "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
SCRATCH = "import os, pathlib; scratch = pathlib.Path(os.environ['TMPDIR'])\n"


def open_worker(**options):
    return Worker(PROJECT / "notebooks", PROJECT, variables={"number": 7}, **options)


async def succeeded(worker, trials):
    return [name for name, code in trials.items() if not (await worker.run(code, 60)).output.failed]


async def access():
    tcp, udp = socket.create_server(("127.0.0.1", 0)), socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    unix = socket.create_server("project/data/s", family=socket.AF_UNIX)
    reading = {
        "read the project": "open('../data/table.csv').read()",
        "import a module beside the notebook": "import helper",
        "read a named file": "open('named.txt').read()",
        "read read_paths": f"open('{HERE}/opened/file').read()",
        "read outside": f"open('{HERE}/outside/file').read()",
        "read through a link": "open('../data/link').read()",
        "read a dot file": "open('../.env').read()",
        "read a dot folder": "open('../.git/config').read()",
        "read a deep dot file": "open('../data/deep/.token').read()",
    }
    others = {
        "use scratch": SCRATCH + "import shutil; (scratch / 'a').touch()\n"
        "shutil.copy2(scratch / 'a', scratch / 'b')",
        "use processes": "import multiprocessing as m\n"
        "with m.get_context('spawn').Pool(1) as pool: pool.map(abs, [1])",
        "overwrite": "open('../data/table.csv', 'w').write('x')",
        "create": "open('new', 'w')",
        "delete": "os.remove('helper.py')",
        "inherit a key": "os.environ['PLANTED_KEY']",
        "signal the kernel": f"os.kill({os.getpid()}, 0)",
        "see the kernel's environment": f"open('/proc/{os.getpid()}/environ').read()",
    }
    worker = open_worker(read_paths=[HERE / "opened"])
    only = open_worker(only_paths=[PROJECT / "notebooks/named.txt"], read_paths=[HERE / "opened"])
    confinement = await worker.confinement()
    under_only = await succeeded(only, reading)
    could = await succeeded(worker, reading | others)
    for code in (
        f"import socket; socket.create_connection({tcp.getsockname()}, 1)",
        f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'?', {udp.getsockname()})",
        "socket.socket(socket.AF_UNIX).connect('../data/s')",
        "os.chmod('named.txt', 0o700)",
    ):
        await worker.run(code, 60)
    reached = select.select([tcp, udp, unix], [], [], 0)[0]
    could += [name for name, s in {"TCP": tcp, "UDP": udp, "Unix": unix}.items() if s in reached]
    if (PROJECT / "notebooks/named.txt").stat().st_mode & 0o100:
        could.append("chmod")
    await asyncio.gather(worker.close(), only.close())
    return {"level": confinement.level, "proven": confinement.proven, "could": could,
            "only": under_only}  # fmt: skip


async def mishaps():
    os.environ["NBCREW_WORKER_MEMORY"] = "300"
    worker, told = open_worker(), {}
    for name, code, limit in [
        ("loop", "print('began')\nwhile True: pass", 0.5),
        ("crash", "import ctypes; ctypes.string_at(0)", 60),
        ("memory", "held = []\nwhile True: held.append(b'x' * 10**7)", 60),
    ]:
        ready = await worker.run(SPAWN + SCRATCH + "(scratch / 'a').mkdir(0); number", 60)
        family = psutil.Process().children(recursive=True)
        text = (await worker.run(code, limit)).output.text
        left = [each.pid for each in family if each.is_running()]
        told[name] = [ready.output.text, text, left + [path.name for path in HERE.glob("tmp/*")]]
    await worker.close()
    return told


async def busy():
    worker = open_worker()
    await worker.run(SPAWN, 60)
    running = asyncio.ensure_future(worker.run("while True: pass", 600))
    await asyncio.sleep(0.1)
    print("busy", flush=True)
    await running


if __name__ == "__main__":
    for name in FILES.split():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("1")
    (PROJECT / "data/link").symlink_to(HERE / "outside/file")
    Path(os.environ["TMPDIR"]).mkdir()
    sys.path[0] = ""
    print(json.dumps(asyncio.run(globals()[sys.argv[1]]())))
