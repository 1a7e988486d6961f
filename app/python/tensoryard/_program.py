"""Where the program is that has the commands and the window."""

import os
from pathlib import Path

PROGRAM = Path(__file__).with_name("_bundle") / "bin/tensoryard"


def program_environment() -> dict[str, str]:
    """Importing OpenCV or PySide sets these to their own Qt's plug-ins, which would crash ours."""
    foreign = {"QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"}
    return {name: value for name, value in os.environ.items() if name not in foreign}
