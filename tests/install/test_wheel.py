"""The wheel alone, beside this environment's libraries. matrix.py installs those afresh too."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_main_job_runs_from_the_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    installed = tmp_path / "site-packages"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed)
    sources = (path for path in (ROOT / "src").rglob("*.*") if "__pycache__" not in path.parts)
    assert [p for p in sources if not (installed / p.relative_to(ROOT / "src")).exists()] == []
    job = [sys.executable, Path(__file__).with_name("job.py")]
    subprocess.run(job, env={**os.environ, "PYTHONPATH": str(installed)}, check=True)
