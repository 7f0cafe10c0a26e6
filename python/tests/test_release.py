"""What a program written against a release may use. `SPDRMLR_PIN=1 pytest -k released` adds today's names."""

import inspect
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import spdrmlr

PINNED = Path(__file__).parents[2] / "testdata" / "release" / "python.txt"


def parameters_of(name, function):
    """A parameter that may be given by its position keeps that position, and every one keeps its default."""
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD) else position
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"{name}({place}: {parameter.name}{default})"


def members_of(name, cls):
    for member in dir(cls):
        owner = next(base for base in cls.__mro__ if member in vars(base))
        is_ours = owner.__module__.startswith("spdrmlr") and not re.fullmatch(r"set_\w+_request|_(?!_getitem__).*", member)
        if is_ours:
            yield f"{name}.{member}"
            if inspect.isfunction(getattr(cls, member)):
                yield from parameters_of(f"{name}.{member}", getattr(cls, member))


def todays_names(fitted):
    for name in spdrmlr.__all__:
        value = getattr(spdrmlr, name)
        yield name
        if value is not spdrmlr.SPDWarning:
            yield from parameters_of(name, value)
        if inspect.isclass(value):
            yield from members_of(name, value)
    yield from (f"fitted.{name}" for name in vars(fitted) if name.endswith("_"))
    usage = subprocess.run([sys.executable, "-m", "spdrmlr.lsl", "--help"], capture_output=True, text=True, check=True).stdout
    yield from (f"lsl {flag}" for flag in re.findall(r"^  (--\w+)", usage, re.MULTILINE))


def test_released_names_and_parameters_stay(study, quick):
    today = set(todays_names(quick.fit(*study)))
    assert set(PINNED.read_text().splitlines()) - today == set()
    if os.environ.get("SPDRMLR_PIN"):
        PINNED.write_text("".join(f"{line}\n" for line in sorted(today)))


def test_the_command_has_the_package_version_and_a_commit():
    version = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]["version"]
    assert f"{version} (commit " in subprocess.check_output([sys.executable, "-m", "spdrmlr", "--version"], text=True)
