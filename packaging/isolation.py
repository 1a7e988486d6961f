"""Renames the engine's libraries and all their symbols, so that they can share a process with other copies.

PyTorch loads its C++ library and others into the global scope, where they would serve our calls too, and
some of the C++ library's symbols are unique in a process whatever the scope. Other names rule out both.
"""

import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from staging import output_of

SUFFIX = "tensoryard"

# A process must have only one unwinder, so the system's is used. Ubuntu 22.04 has this version.
UNWINDER = "libgcc_s.so.1"
NEWEST_UNWINDER = 12

# The linker defines these in every file.
LINKER_SYMBOLS = {"_init", "_fini", "_end", "_edata", "__bss_start"}


def elf_files_in(folder: Path) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return sorted(path for path in folder.rglob("*") if path.is_file() and is_elf(path))


def symbols_defined_by(files: list[Path]) -> set[str]:
    lines = output_of("nm", "--dynamic", "--defined-only", "--without-symbol-versions", *files)
    # Those of the type A are the names of versions.
    return set(re.findall(r"^\w+ [^A] (\S+)$", lines, re.MULTILINE))


def needed_by(file: Path) -> list[str]:
    return output_of("patchelf", "--print-needed", file).split()


def closure_of(library: Path) -> set[Path]:
    """The library and all that it loads from its own folder."""
    found, waiting = set(), [library]
    while waiting:
        if (path := waiting.pop()).exists() and path not in found:
            found.add(path)
            waiting += [path.with_name(name) for name in needed_by(path)]
    return found


def require_old_unwinder(file: Path) -> None:
    wanted = re.findall(r"\*UND\*.*\(GCC_(\d+)", output_of("objdump", "--dynamic-syms", file))
    if any(int(version) > NEWEST_UNWINDER for version in wanted):
        raise SystemExit(f"{file.name} needs a newer {UNWINDER} than that of GCC {NEWEST_UNWINDER}")


def isolate(package: Path, engine: Path) -> None:
    """Changes every binary in `package`. `engine` is the library there that Python loads."""
    folder = engine.parent
    (folder / UNWINDER).unlink()
    libraries = sorted(closure_of(engine))
    system = re.findall(r"=> (\S+/lib(?:c|m|gcc_s)\.so\.\d)", output_of("ldd", engine))
    symbols = (
        symbols_defined_by(libraries) - symbols_defined_by([Path(path) for path in system]) - LINKER_SYMBOLS
    )
    names = {path.name: path.name.replace(".so", f"-{SUFFIX}.so", 1) for path in libraries}

    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{symbol} {symbol}_{SUFFIX}\n" for symbol in sorted(symbols))
        renames.flush()

        def patch(file: Path) -> None:
            require_old_unwinder(file)
            output_of("strip", "--strip-unneeded", file)
            output_of("patchelf", "--rename-dynamic-symbols", renames.name, file)
            changes = [
                word
                for old in needed_by(file)
                if old in names
                for word in ("--replace-needed", old, names[old])
            ]
            if changes:
                output_of("patchelf", *changes, file)
            if file in libraries:
                output_of("patchelf", "--set-soname", names[file.name], file)
                file.rename(folder / names[file.name])

        with ThreadPoolExecutor() as pool:
            list(pool.map(patch, elf_files_in(package)))
