"""Installs a build together with its libraries, fonts and licences, so that it runs on any desktop."""

import shutil
from pathlib import Path

import staging
from conda_records import Package, installed_packages, owners_of

HERE = Path(__file__).parent

QT_PLUGINS = [
    "iconengines/libqsvgicon.so",
    "imageformats/libqjpeg.so",
    "imageformats/libqsvg.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforminputcontexts/libibusplatforminputcontextplugin.so",
    "platforms/libqoffscreen.so",
    "platforms/libqwayland.so",
    "platforms/libqxcb.so",
    "platformthemes/libqxdgdesktopportal.so",
    "wayland-decoration-client/libbradient.so",
    "wayland-shell-integration/libxdg-shell.so",
]
FONTS = ["DejaVuSans", "SourceCodePro-Regular", "Ubuntu-B", "Ubuntu-M", "Ubuntu-R", "Ubuntu-RI"]

# Its package has no licence file, and its licence asks for a credit.
FREETYPE_CREDIT = (
    "  Used under the FreeType Licence. This software is based in part on the work of the FreeType Team."
)

# Compiled into the program, so no library shows them.
HEADER_PACKAGES = ["cli11", "eigen", "libonnx", "nlohmann_json"]


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def write_licences(packages: list[Package], folder: Path) -> None:
    folder.mkdir(parents=True)
    lines = ["Tensoryard comes with these, as conda-forge builds them. Its recipes name their sources.", ""]
    for package in sorted(set(packages), key=lambda each: each.name):
        lines.append(f"{package.name} {package.version}: {package.licence}")
        if package.name == "libfreetype6":
            lines.append(FREETYPE_CREDIT)
        for number, path in enumerate(package.licence_files(), start=1):
            target = folder / package.name / path.name
            copy(path, target.with_name(f"{number}-{path.name}") if target.exists() else target)
    (folder / "README.txt").write_text("\n".join(lines) + "\n")


def stage_bundle(build: Path, environment: Path, stage: Path) -> None:
    staging.install(build, stage)
    plugins = [environment / "lib/qt6/plugins" / name for name in QT_PLUGINS]
    fonts = [environment / f"fonts/{name}.ttf" for name in FONTS]
    libraries = staging.libraries_of([*staging.binaries_in(build), *plugins], environment)
    for library in libraries:
        copy(library, stage / "lib" / library.name)
    for plugin in plugins:
        copy(plugin, stage / plugin.relative_to(environment))
    for font in fonts:
        copy(font, stage / "share/tensoryard/fonts" / font.name)
    copy(HERE / "fonts.conf", stage / "share/tensoryard/fonts.conf")

    copy(stage / "bin/tensoryard", stage / "libexec/tensoryard")
    (stage / "libexec/qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = lib/qt6/plugins\n")
    copy(HERE / "launcher", stage / "bin/tensoryard")
    packages = installed_packages(environment)
    bundled = owners_of({*libraries, *plugins, *fonts}, packages)
    write_licences(
        [*bundled, *(packages[name] for name in HEADER_PACKAGES)], stage / "share/licenses/tensoryard"
    )
