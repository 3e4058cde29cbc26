import os

import pytest

pytest_plugins = ["support.kernels", "support.models"]


@pytest.fixture(autouse=True)
def project(tmp_path, tmp_path_factory, monkeypatch):
    """An empty project as the working folder, for a user with no settings and no keys."""
    for name in list(os.environ):
        if name.startswith("NBCREW_") or name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NBCREW_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path_factory.mktemp("ipython")))
    folder = tmp_path / "project"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder
