"""Packs a build as a conda package, and as an archive that brings its own libraries."""

import argparse
import hashlib
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import staging
from bundle import HEADER_PACKAGES, HERE, copy, stage_bundle, write_licences
from conda_records import installed_packages, owners_of

# That of the environment's sysroot, which the program was linked against.
OLDEST_GLIBC = "2.34"


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def pack_for_conda(build: Path, environment: Path, version: str, stage: Path, dist: Path) -> Path:
    staging.install(build, stage)
    packages = installed_packages(environment)
    write_licences([packages[name] for name in HEADER_PACKAGES], stage / "share/licenses/tensoryard")
    linked = owners_of(staging.direct_libraries_of(staging.binaries_in(stage), environment), packages)
    depends = {requirement for package in linked for requirement in package.requirements()}
    depends |= {f"__glibc >={OLDEST_GLIBC}", "onednn * threadpool*"}

    files = sorted(path for path in stage.rglob("*") if not path.is_dir())
    index = {"name": "tensoryard", "version": version, "build": "0", "build_number": 0, "subdir": "linux-64"}
    paths = [
        {
            "_path": str(path.relative_to(stage)),
            "path_type": "softlink" if path.is_symlink() else "hardlink",
            "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
            "size_in_bytes": path.stat().st_size,
        }
        for path in files
    ]
    info = stage / "info"
    info.mkdir()
    (info / "index.json").write_text(json.dumps({**index, "depends": sorted(depends)}, indent=1))
    (info / "paths.json").write_text(json.dumps({"paths": paths, "paths_version": 1}, indent=1))
    (info / "files").write_text("".join(f"{path.relative_to(stage)}\n" for path in files))

    target = dist / f"channel/linux-64/tensoryard-{version}-0.tar.bz2"
    target.parent.mkdir(parents=True)
    with tarfile.open(target, "w:bz2") as archive:
        for path in [*sorted(info.iterdir()), *files]:
            archive.add(path, path.relative_to(stage), filter=without_owner)
    write_channel_index(target, json.loads((info / "index.json").read_text()))
    return target


def write_channel_index(package: Path, record: dict[str, object]) -> None:
    """Conda finds a package's dependencies only when it comes from a channel."""
    content = package.read_bytes()
    sums = {"md5": hashlib.md5(content).hexdigest(), "sha256": hashlib.sha256(content).hexdigest()}
    listed = {"linux-64": {package.name: {**record, **sums, "size": len(content)}}, "noarch": {}}
    for subdir, packages in listed.items():
        folder = package.parents[1] / subdir
        folder.mkdir(exist_ok=True)
        (folder / "repodata.json").write_text(json.dumps({"info": {"subdir": subdir}, "packages": packages}))


def pack_archive(build: Path, environment: Path, stage: Path, dist: Path) -> Path:
    stage_bundle(build, environment, stage)
    copy(HERE / "add-to-desktop", stage / "add-to-desktop")
    target = dist / f"{stage.name}.tar.gz"
    with tarfile.open(target, "w:gz", compresslevel=6) as archive:
        archive.add(stage, stage.name, filter=without_owner)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="CMake's build folder")
    parser.add_argument("environment", type=Path, help="the conda environment that it was built in")
    parser.add_argument("dist", type=Path, help="where the results go; it is emptied")
    args = parser.parse_args()

    version = staging.version_of(args.build)
    shutil.rmtree(args.dist, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        print(pack_for_conda(args.build, args.environment, version, Path(scratch) / "conda", args.dist))
        stage = Path(scratch) / f"tensoryard-{version}-linux-x86_64"
        print(pack_archive(args.build, args.environment, stage, args.dist))


if __name__ == "__main__":
    main()
