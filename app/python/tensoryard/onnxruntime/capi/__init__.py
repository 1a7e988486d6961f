"""Programs import ONNX Runtime's exceptions from here."""

from tensoryard.onnxruntime.capi import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
