"""Checks that includes run one way, in the order of the table in docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[2]

# The start of a header's name, and the only folders that may include it.
CONFINED = {
    "Q": ("app/files/", "app/main.cpp", "app/menus/", "app/window/", "widgets/"),
    "widgets/": ("app/files/", "app/main.cpp", "app/menus/", "app/window/", "widgets/"),
    "dnnl": ("engine/backends/cpu/onednn/",),
    "oneapi/": ("engine/backends/cpu/onednn/",),
    "Eigen/": ("engine/prune/",),
    "hwy/": ("engine/kernels/vector/",),
    "mpi.h": ("engine/distributed/mpi/",),
    "google/protobuf": ("engine/io/",),
    "onnx/": ("engine/io/",),
}


ONEDNN = "engine/backends/cpu/onednn/"
ONEDNN_INTERFACE = f"{ONEDNN}onednn_backend.h"


def layers() -> list[str]:
    table = (ROOT / "docs/architecture.md").read_text()
    return re.findall(r"^\| `((?:engine|widgets|app)[a-z/]*)` \|", table, re.MULTILINE)


def rank_of(name: str, order: list[str]) -> int | None:
    return next((rank for rank, folder in enumerate(order) if name.startswith(f"{folder}/")), None)


def faults_in(name: str, text: str, order: list[str]) -> Iterator[str]:
    own = rank_of(name, order)
    if own is None:
        yield "its folder is not in the table"
        return
    for mark, header in re.findall(r'^\s*#\s*include ([<"])(.+)[>"]', text, re.MULTILINE):
        if mark == '"':
            rank = rank_of(header, order)
            if not header.endswith(".moc") and (rank is None or rank > own or ".." in header):
                yield f"{order[own]} may not include {header}"
        if header.startswith(ONEDNN) and not name.startswith(ONEDNN) and header != ONEDNN_INTERFACE:
            yield f"{header} would bring oneDNN's headers with it"
        for start, folders in CONFINED.items():
            if header.startswith(start) and not name.startswith(folders):
                yield f"only {' and '.join(folders)} may include {header}"


def main() -> int:
    order = layers()
    faults = [
        f"{path.relative_to(ROOT)}: {fault}"
        for top in ("engine", "widgets", "app")
        for path in sorted((ROOT / top).rglob("*"))
        if path.suffix in (".cpp", ".h")
        for fault in faults_in(path.relative_to(ROOT).as_posix(), path.read_text(), order)
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
