"""Builds the Go command into the wheel."""

import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GoBuild(BuildHookInterface):  # type: ignore[type-arg, unused-ignore]  # the number of its parameters varies by version
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        project = Path(self.root).parent
        if shutil.which("go") is None:
            raise SystemExit("Building spdrmlr needs Go 1.26 and a C compiler. Install them, or install a wheel that was built elsewhere.")
        if not (project / "go.mod").exists():
            raise SystemExit("Building spdrmlr needs the whole repository, and not its python folder alone.")
        folder = Path(self.root, "src", "spdrmlr", "bin")
        folder.mkdir(exist_ok=True)
        subprocess.run(["go", "build", "-buildvcs=auto", "-ldflags=-s", "-o", folder, "./cmd/spdrmlr"], cwd=project, check=True)

        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["force_include"][str(project / "LICENSE")] = "spdrmlr/LICENSE"
