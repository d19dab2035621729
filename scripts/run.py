"""Run a command in the project's environment, which is built first if need be.

    python3 scripts/run.py par-ppl demo

Any Python 3.8 with pip will do: uv goes into .uv, and then finds or fetches Python 3.15 and
installs the project into .venv. The arguments are those of `uv run`.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".uv" / ("Scripts" if os.name == "nt" else "bin")

if __name__ == "__main__":
    if not shutil.which("uv", path=str(TOOLS)):
        venv.create(TOOLS.parent, with_pip=True, clear=True)
        subprocess.run([str(TOOLS / "python"), "-m", "pip", "install", "--quiet", "uv"], check=True)
    sys.exit(subprocess.call([str(TOOLS / "uv"), "run", "--project", str(ROOT), *sys.argv[1:]]))
