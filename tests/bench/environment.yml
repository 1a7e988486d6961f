# The rivals, and PyTorch to export and train models. Only `./dev bench` and `./dev example` install it.
name: tensoryard-rivals
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu=2
  - timm
  - safetensors
  - onnx=1.22
  - pip
  - pip:
      - onnxruntime
      - onnxscript
