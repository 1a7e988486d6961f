"""Checks exports of Switches on rows in ONNX Runtime, at any batch and with empty branches."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from check_exports import MAX_ERROR, call, open_checked, worst_error
from routed_documents import Document, Experts, early_exit


def error_of(program: Path, document: Document, batches: list[np.ndarray], scratch: Path) -> float:
    model = document.write(scratch / "model.tyard")
    call(program, "convert", model, scratch / "export.onnx")
    session = open_checked(scratch / "export.onnx")
    errors = []
    for batch in batches:
        np.save(scratch / "input_0.npy", batch)
        call(program, "run", model, "--inputs", scratch, "-o", scratch)
        theirs = session.run(None, {session.get_inputs()[0].name: batch})
        errors.append(worst_error(theirs, [np.load(scratch / "output_0.npy")]))
    return max(errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    program = parser.parse_args().program

    images = (early_exit().tensors["image:samples"] / 255).astype(np.float32)
    pictures = [images[:1], images[1:2], images[:7], images]
    random = np.random.default_rng(1)
    tokens = [random.standard_normal((*sizes, 16)).astype(np.float32) for sizes in [(1, 1), (1, 2), (3, 40)]]
    cases = {
        "early exit": (early_exit(), pictures),
        "every sample exits": (early_exit(0), pictures),
        "no sample exits": (early_exit(2), pictures),
        "top 2 of 8 experts": (Experts(8, 2, 16, 32).routed(), tokens),
        "top 1 of 3 experts": (Experts(3, 1, 16, 32).routed(), tokens),
    }
    is_right = True
    with tempfile.TemporaryDirectory() as scratch:
        for name, (document, batches) in cases.items():
            error = error_of(program, document, batches, Path(scratch))
            print(f"{'ok    ' if error <= MAX_ERROR else 'FAILED'} {name}: differs by {error:.1e}")
            is_right = is_right and error <= MAX_ERROR
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
