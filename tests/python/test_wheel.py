import ast
import itertools
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from conftest import CHECKOUT, EXAMPLES, PROGRAM, run_command, run_script

import tensoryard
from tensoryard import _native

PACKAGE = Path(tensoryard.__file__).parent
LENET = EXAMPLES / "lenet.tyard"


def test_it_is_installed_outside_the_checkout_and_needs_only_numpy():
    assert not PACKAGE.is_relative_to(CHECKOUT)
    assert [each for each in metadata.requires("tensoryard") if "extra" not in each] == ["numpy"]
    assert run_command("--version").split() == ["Tensoryard", tensoryard.__version__]
    assert metadata.version("tensoryard") == tensoryard.__version__


@pytest.mark.parametrize("python", os.environ["TESTED_PYTHONS"].split(os.pathsep))
def test_it_works_in_a_plain_environment_of_each_python(python, tmp_path):
    subprocess.run([python, "-m", "venv", tmp_path / "plain"], check=True)
    subprocess.run([tmp_path / "plain/bin/pip", "install", "--quiet", os.environ["TESTED_WHEEL"]], check=True)
    script = """
        import sys, numpy, tensoryard, tensoryard.onnxruntime
        model = tensoryard.Model(sys.argv[1])
        scores = model.run(numpy.zeros((3, 1, 28, 28), "f"))["class"]
        print(scores.shape, model.evaluate("sample")["accuracy"] > 0.8)
    """
    assert run_script(script, LENET, python=tmp_path / "plain/bin/python") == "(3, 10) True"


def test_every_binary_finds_its_libraries_in_the_package_or_the_c_library():
    binaries = [*PACKAGE.glob("*.so"), *PACKAGE.glob("_bundle/libexec/tensoryard*")]
    binaries += PACKAGE.glob("_bundle/lib/qt6/plugins/*/*.so")
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=True).stdout
    found = {Path(line.split("=> ")[1].split(" (0x")[0]) for line in listing.splitlines() if "=> " in line}
    outside = {path.name.split(".")[0] for path in found if not path.is_relative_to(PACKAGE)}
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libresolv", "libutil", "libgcc_s"}


NEIGHBOURS = {
    "tensoryard": "tensoryard.Model(path).run(image)['class']",
    "torch": "torch.nn.Conv2d(1, 8, 3)(torch.from_numpy(image)).detach().numpy()",
    "onnxruntime": "onnxruntime.InferenceSession(path).run(None, {'image': image})[0]",
    "onnx": "numpy.array(len(onnx.shape_inference.infer_shapes(onnx.load(path)).graph.node))",
    "PySide6.QtCore": "numpy.array(float(PySide6.QtCore.QLocale('en').toString(1.5)))",
}


@pytest.mark.parametrize("place", range(len(NEIGHBOURS)))
def test_it_shares_a_process_with_its_neighbours_in_any_order(place, lenet):
    lenet.save("lenet.onnx")
    # In a conda environment, onnx must come before onnxruntime. Ours takes each place in turn.
    order = [
        "onnx",
        *next(
            itertools.islice(itertools.permutations(["torch", "onnxruntime", "PySide6.QtCore"]), place, None)
        ),
    ]
    order.insert(place, "tensoryard")
    script = f"""
        import numpy, {", ".join(order)}
        path, image = "lenet.onnx", numpy.random.default_rng(0).random((64, 1, 28, 28), "f")
        for _ in range(3):
            results = [{", ".join(NEIGHBOURS.values())}]
        print(numpy.allclose(results[0], results[2], atol=1e-5), all(r.sum() != 0 for r in results))
    """
    assert run_script(script) == "True True"


def test_no_symbol_is_bound_across_the_border_even_in_the_global_scope(tmp_path):
    script = """
        import os, sys
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
        import onnx, torch, tensoryard, onnxruntime
    """
    run_script(script, LD_DEBUG="bindings", LD_DEBUG_OUTPUT=str(tmp_path / "bindings"))
    partners = set()
    for log in tmp_path.glob("bindings.*"):
        for words in (line.split() for line in log.open() if "binding file" in line and str(PACKAGE) in line):
            partners |= {
                Path(file).name.split(".")[0] for file in (words[3], words[6]) if str(PACKAGE) not in file
            }
    system = {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "ld-linux-x86-64", "linux-vdso"}
    assert "libc" in partners
    assert {name for name in partners - system if "python" not in name} == set()


def test_the_command_draws_although_another_qt_is_in_the_environment(monkeypatch):
    import PySide6

    monkeypatch.setenv(
        "QT_QPA_PLATFORM_PLUGIN_PATH", str(Path(PySide6.__file__).parent / "Qt/plugins/platforms")
    )
    run_command("render", LENET, "-o", "lenet.png")
    assert Path("lenet.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_keeps_its_exit_statuses():
    assert subprocess.run([PROGRAM, "check", "missing.onnx"], capture_output=True).returncode == 1
    assert subprocess.run([sys.executable, "-m", "tensoryard", "check"], capture_output=True).returncode == 2


def test_the_stubs_name_all_that_the_module_has():
    def names_in(body):
        return {
            node.name if hasattr(node, "name") else node.target.id
            for node in body
            if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AnnAssign)
        }

    def public(names):
        return {name for name in names if not name.startswith("_")}

    stub = ast.parse((PACKAGE / "_native.pyi").read_text())
    assert (PACKAGE / "py.typed").exists()
    assert public(names_in(stub.body)) == public(vars(_native))
    for node in stub.body:
        if isinstance(node, ast.ClassDef):
            assert public(names_in(node.body)) == public(vars(getattr(_native, node.name))), node.name
