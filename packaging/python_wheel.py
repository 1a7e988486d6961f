"""Packs a build as a wheel: the Python package, with the engine, the command and the window inside it."""

import argparse
import base64
import csv
import hashlib
import io
import shutil
import tempfile
import tomllib
import zipfile
from pathlib import Path

import staging
from bundle import HERE, copy, stage_bundle
from conda_records import installed_packages
from isolation import isolate

ROOT = HERE.parent

# The older Pythons find a module of their own in it, and the others one for the stable ABI. The platform is
# the first whose systems have the unwinder that isolation.py asks for.
TAG = "cp310-abi3-manylinux_2_35_x86_64"


def stage_package(build: Path, environment: Path, modules: list[Path], package: Path) -> None:
    shutil.copytree(ROOT / "app/python/tensoryard", package, ignore=shutil.ignore_patterns("__pycache__"))
    bundle = package / "_bundle"
    stage_bundle(build, environment, bundle)
    # The C++ library's renamed symbols would be of no use to other programs, and a wheel cannot hold links.
    for folder in ("include", "lib/cmake", "share/applications", "share/icons", "share/mime"):
        shutil.rmtree(bundle / folder)
    (bundle / "lib/libtensoryard.so").unlink()
    for module in modules:
        copy(module, package / module.name)
        staging.output_of(
            "patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/_bundle/lib", package / module.name
        )
    isolate(package, bundle / "lib/libtensoryard.so.1")


def add_nanobind_licence(python_environment: Path, package: Path) -> None:
    nanobind = installed_packages(python_environment)["nanobind"]
    licences = package / "_bundle/share/licenses/tensoryard"
    for path in nanobind.licence_files():
        copy(path, licences / nanobind.name / path.name)
    with (licences / "README.txt").open("a") as listing:
        listing.write(f"{nanobind.name} {nanobind.version}: {nanobind.licence}\n")


def write_metadata(folder: Path, version: str) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    fields = [("Metadata-Version", "2.1"), ("Name", project["name"]), ("Version", version)]
    fields += [("Summary", project["description"]), ("Requires-Python", project["requires-python"])]
    fields += [("Requires-Dist", name) for name in project["dependencies"]]
    for extra, names in project["optional-dependencies"].items():
        fields.append(("Provides-Extra", extra))
        fields += [("Requires-Dist", f'{name}; extra == "{extra}"') for name in names]
    folder.mkdir()
    (folder / "METADATA").write_text("".join(f"{key}: {value}\n" for key, value in fields))
    (folder / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: tensoryard\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    )
    scripts = "".join(f"{name} = {target}\n" for name, target in project["scripts"].items())
    (folder / "entry_points.txt").write_text(f"[console_scripts]\n{scripts}")


def write_zip(stage: Path, metadata: Path, target: Path) -> None:
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    files = sorted(
        (path for path in stage.rglob("*") if path.is_file()), key=lambda p: (p.parent == metadata, p)
    )
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in files:
            digest = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest()).rstrip(b"=")
            rows.writerow([path.relative_to(stage), f"sha256={digest.decode()}", path.stat().st_size])
            archive.write(path, path.relative_to(stage))
        rows.writerow([f"{metadata.name}/RECORD", "", ""])
        archive.writestr(f"{metadata.name}/RECORD", record.getvalue())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="CMake's build folder, with the modules in python*/")
    parser.add_argument("environment", type=Path, help="the conda environment that it was built in")
    parser.add_argument("python_environment", type=Path, help="one that a module was built in")
    parser.add_argument("dist", type=Path, help="where the wheel goes")
    args = parser.parse_args()

    version = staging.version_of(args.build)
    target = args.dist / f"tensoryard-{version}-{TAG}.whl"
    args.dist.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        package, metadata = Path(scratch) / "tensoryard", Path(scratch) / f"tensoryard-{version}.dist-info"
        stage_package(args.build, args.environment, sorted(args.build.glob("python*/_native.*.so")), package)
        add_nanobind_licence(args.python_environment, package)
        write_metadata(metadata, version)
        write_zip(Path(scratch), metadata, target)
    print(target)


if __name__ == "__main__":
    main()
