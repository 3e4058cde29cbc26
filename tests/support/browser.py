"""JupyterLab and Notebook 7 on loopback, driven in Chromium."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
SERVER_FLAGS = [
    "--no-browser",
    "--allow-root",
    "--ServerApp.ip=127.0.0.1",
    "--ServerApp.port=0",
    "--LabApp.news_url=",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.expose_app_in_browser=True",
    "--JupyterNotebookApp.expose_app_in_browser=True",
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
# Generous, since it is only ever spent on a failure.
TIMEOUT_MS = 120_000
PANEL = "window.jupyterapp.shell.currentWidget"


def press(area, name):
    area.get_by_role("button", name=name).first.click()


def type_into(area, placeholder, text):
    """Key by key, as the notebook's shortcuts would hear it."""
    box = area.get_by_placeholder(placeholder).first
    box.click()
    box.press_sequentially(text)
    box.press("Enter")


class NotebookPage:
    """One browser tab. `page` is Playwright's; cells are counted from 0."""

    def __init__(self, page, route, folder, home):
        self.page, self.folder = page, folder
        self._route, self._home = route, home
        self._server = self.name = None

    def open(self, *cells, name="analysis.ipynb", status="idle"):
        """Write a notebook of these cells (a string is code) and open it; with none, open `name`.

        The server starts now, so its kernels inherit the environment as the test has set it.
        """
        import nbformat
        from nbformat.v4 import new_code_cell, new_notebook

        if cells:
            nodes = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
            spec = {"name": "python3", "display_name": "Python 3", "language": "python"}
            notebook = new_notebook(cells=nodes, metadata={"kernelspec": spec})
            nbformat.write(notebook, self.folder / name)
        if self._server is None:
            self._start_server()
        self.name = name
        self.page.goto(f"{self._url}{self._route}/{name}?token={self._token}")
        self._wait_until_ready(status)

    def cell(self, index):
        # JupyterLab sometimes leaves a hidden, empty cell ahead of the real ones, so don't count.
        return self.page.locator(f".jp-Cell[data-windowed-list-index='{index}']").last

    def output(self, index):
        return self.cell(index).locator(".jp-OutputArea").first

    def go_to(self, index):
        """Make a cell the active one, and scroll to it."""
        go = f"i => {PANEL}.content.scrollToItem({PANEL}.content.activeCellIndex = i)"
        self.page.evaluate(go, index)

    def start(self, index):
        """Run a cell without waiting for it."""
        self.page.evaluate(f"index => {{ {PANEL}.content.activeCellIndex = index }}", index)
        self._begin("notebook:run-cell")

    def run(self, index):
        self.start(index)
        self.wait()

    def run_all(self):
        self._begin("notebook:run-all-cells")
        self.wait()

    def wait(self):
        """Wait for the cells that were started to end."""
        self.page.wait_for_function("window.cellsDone")

    def edit(self, index, source):
        change = f"([i, text]) => {PANEL}.model.sharedModel.cells[i].setSource(text)"
        self.page.evaluate(change, [index, source])

    def sources(self):
        return self.page.evaluate(f"{PANEL}.model.sharedModel.cells.map(cell => cell.source)")

    def interrupt(self):
        self.page.evaluate(f"{PANEL}.sessionContext.session.kernel.interrupt()")

    def restart(self):
        self.page.evaluate(f"{PANEL}.sessionContext.restartKernel()")
        self._wait_until_ready()

    def rename(self, name):
        self.page.evaluate(f"name => {PANEL}.context.rename(name)", name)
        self.page.wait_for_function(f"name => {PANEL}.context.path === name", arg=name)
        self.name = name

    def save(self):
        """Save, and return the file's JSON."""
        self.page.evaluate(f"{PANEL}.context.save()")
        return json.loads((self.folder / self.name).read_bytes())

    def reload(self, status="idle"):
        """`status` is what the kernel will be found doing."""
        self.open(name=self.name, status=status)

    def command(self, name, **arguments):
        """Run one of the application's commands."""
        execute = "([name, args]) => window.jupyterapp.commands.execute(name, args).then(() => 0)"
        self.page.evaluate(execute, [name, arguments])

    def shut_down(self):
        """Leave the notebook with no kernel."""
        self.page.evaluate(f"{PANEL}.sessionContext.shutdown()")

    def theme(self, name):
        """Switch to "JupyterLab Dark" or "JupyterLab Light"."""
        self.command("apputils:change-theme", theme=name)
        self.page.wait_for_selector(f"body[data-jp-theme-name='{name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def screenshot(self, path, index=None):
        """The window, or one cell."""
        (self.page if index is None else self.cell(index)).screenshot(path=path)

    def close(self):
        if self._server is not None:
            # On SIGTERM the server shuts its kernels down.
            self._server.send_signal(signal.SIGTERM)
            try:
                self._server.wait(30)
            except subprocess.TimeoutExpired:
                self._server.kill()

    def _begin(self, command):
        self.page.evaluate(
            """command => {
                window.cellsDone = false;
                window.jupyterapp.commands.execute(command).finally(() => window.cellsDone = true);
            }""",
            command,
        )

    def _wait_until_ready(self, status="idle"):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.connectionStatus === 'connected'")
        self.page.evaluate(
            f"Promise.all([window.jupyterapp.restored, {kernel}.info]).then(() => 0)"
        )
        self.page.wait_for_function(f"{kernel}?.status === '{status}'")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def _start_server(self):
        from support.kernels import KERNEL_COMMAND

        spec = {"argv": KERNEL_COMMAND, "display_name": "Python 3", "language": "python"}
        files = {"data/kernels/python3/kernel.json": spec}
        for plugin, values in SETTINGS.items():
            files[f"config/lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"] = values
        for name, content in files.items():
            (self._home / name).parent.mkdir(parents=True, exist_ok=True)
            (self._home / name).write_text(json.dumps(content))

        self._token = secrets.token_hex(16)
        environment = os.environ | {
            "JUPYTER_TOKEN": self._token,
            "JUPYTER_CONFIG_DIR": str(self._home / "config"),
            "JUPYTER_DATA_DIR": str(self._home / "data"),
            "JUPYTER_PATH": str(self._home / "data"),
            "JUPYTER_RUNTIME_DIR": str(self._home / "runtime"),
        }
        log = self._home / "server.log"
        with log.open("w") as file:
            command = [sys.executable, "-m", "jupyterlab", *SERVER_FLAGS]
            self._server = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=file, stderr=file
            )
        # The server writes the port that it was given to this file.
        info = self._home / "runtime" / f"jpserver-{self._server.pid}.json"
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while not (info.exists() and info.read_text().rstrip().endswith("}")):
            assert self._server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        self._url = json.loads(info.read_text())["url"]


@contextmanager
def tab_of(route, folder, home):
    names = ("chromium", "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")

    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    # One Playwright a test: while it is open, asyncio.run fails in any other test.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1200, "height": 1000})
        page.set_default_timeout(TIMEOUT_MS)
        page.on("dialog", lambda dialog: dialog.accept())
        tab = NotebookPage(page, route, folder, home)
        try:
            yield tab
        finally:
            browser.close()
            tab.close()


@pytest.fixture
def lab(project, tmp_path):
    """JupyterLab, serving the project folder."""
    with tab_of("lab/tree", project, tmp_path / "jupyter") as tab:
        yield tab


@pytest.fixture
def notebook7(project, tmp_path):
    """Notebook 7, serving the project folder."""
    with tab_of("notebooks", project, tmp_path / "jupyter") as tab:
        yield tab


@pytest.fixture(params=["lab", "notebook7"])
def front_end(request):
    """Each of the two in turn."""
    return request.getfixturevalue(request.param)
