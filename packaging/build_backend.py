"""Lets pip build the wheel from a checkout or a git URL. `./dev` installs the compiler and the libraries."""

import os
import subprocess
from pathlib import Path


class UnsupportedOperation(Exception):  # noqa: N818, since PEP 517 names it
    pass


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip hides the installed packages through these, which would hide those of the build's own Python too.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    command = [str(Path(__file__).parents[1] / "dev"), "wheel", wheel_directory]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=environment).stdout
    return Path(output.splitlines()[-1]).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("the source is the git repository; pip installs from that")
