"""The wheel, built from the sdist, as a user would run it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = {"par_ppl": "par_ppl", "models": "par_ppl/models", "inference": "par_ppl/inference"}
# What the script that an installer makes would do, after a check of whose code it is.
LAUNCHER = """
import importlib.metadata, sys, par_ppl
assert par_ppl.__file__.startswith(sys.argv.pop(1))
[script] = importlib.metadata.distribution("par-ppl").entry_points.select(group="console_scripts", name="par-ppl")
sys.exit(script.load()())
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """From a copy, since what an earlier build left behind could hide a file that is not declared."""
    source, unpacked = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    done = subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    [wheel] = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(unpacked)
    return unpacked


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(folder).as_posix()) for path in found if path.suffix not in (".pyc", ".nbi", ".nbc")}


def test_it_holds_every_file_once_and_nothing_else(installed):
    expected = {f"{place}/{file}" for name, place in PACKAGES.items() for file in files_in(ROOT / name)}
    assert {file for file in files_in(installed) if ".dist-info/" not in file} == expected


def test_it_runs_beside_a_users_own_models(installed, tmp_path):
    def run(*arguments):
        # With -S no .pth file is read, so the editable install cannot supply what the wheel lacks.
        path = os.pathsep.join([str(installed), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")])
        line = [sys.executable, "-S", "-c", LAUNCHER, str(installed), *arguments]
        done = subprocess.run(line, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    for name in "models.py", "inference.py":
        (tmp_path / name).write_text("raise SystemExit('the wrong module was imported')")
    (tmp_path / "lines.txt").write_text("This phone is much lighter than my old one.\nIt came on Monday.\n")
    assert "Recovered 11 of the 11" in run("demo")
    found = run("comparatives", "find", "lines.txt", "--csv").splitlines()
    assert [line.split(",")[2] for line in found] == ["comparative", "True", "False"]
