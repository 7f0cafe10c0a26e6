import subprocess
import sys
import tomllib
from pathlib import Path


def test_the_command_has_the_package_version_and_a_commit():
    version = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]["version"]
    assert f"{version} (commit " in subprocess.check_output([sys.executable, "-m", "spdrmlr", "--version"], text=True)
