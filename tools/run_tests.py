"""Install what the tests need, in `.venv` and from Debian's packages, and run them. Other arguments go to pytest."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parent.parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
DEBIAN_PACKAGES = ["libegl1", "libegl-mesa0", "libgl1-mesa-dri", "libgl1", "libopengl0", "xvfb"]


def install_mesa() -> None:
    if (
        not shutil.which("apt-get")
        or not subprocess.run(["dpkg", "-s", *DEBIAN_PACKAGES], capture_output=True).returncode
    ):
        return
    apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--no-install-recommends", *DEBIAN_PACKAGES], check=True)


def install_project() -> None:
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "-q", "uv"], check=True)
    wanted = ["-e", ".[train,cluster]", "--group", "dev"]
    subprocess.run([PYTHON, "-m", "uv", "pip", "install", "-q", "--python", PYTHON, *wanted], check=True, cwd=ROOT)


if __name__ == "__main__":
    install_mesa()
    install_project()
    if sys.argv[1:] != ["--prepare"]:
        sys.exit(subprocess.run([PYTHON, "-m", "pytest", *sys.argv[1:]], cwd=ROOT).returncode)
