"""What a conda environment knows about the packages in it."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    files: frozenset[Path]
    info: Path
    """The folder of its recipe and licences, in conda's cache."""

    def licence_files(self) -> list[Path]:
        folder = self.info / "licenses"
        installed = [path for path in self.files if "licenses" in path.parts]
        return sorted(path for path in [*folder.rglob("*"), *installed] if path.is_file())

    def requirements(self) -> list[str]:
        """Which of its versions a program that was linked to this one can run with."""
        path = self.info / "run_exports.json"
        exports: dict[str, list[str]] = json.loads(path.read_text()) if path.exists() else {}
        return exports.get("weak") or [f"{self.name} >={self.version}"]


def installed_packages(environment: Path) -> dict[str, Package]:
    packages = {}
    for path in sorted((environment / "conda-meta").glob("*.json")):
        record = json.loads(path.read_text())
        info = Path(record.get("extracted_package_dir") or record["link"]["source"]) / "info"
        if not info.is_dir():
            raise SystemExit(f"{info} is gone, and with it the licences; delete .env and run this again")
        files = frozenset(environment.resolve() / name for name in record["files"])
        packages[record["name"]] = Package(record["name"], record["version"], record["license"], files, info)
    return packages


def owners_of(files: set[Path], packages: dict[str, Package]) -> list[Package]:
    real = {path.resolve() for path in files}
    return [package for package in packages.values() if package.files & real]
