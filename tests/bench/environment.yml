# The rivals, and PyTorch to export and train models. `./dev test`, `bench` and `models` install it.
name: tensoryard-rivals
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu=2.13 # The tests expect what its exporter records.
  - torchvision
  - timm
  - transformers
  - safetensors
  - pysoundfile
  - soxr-python
  - scikit-image # For its photographs.
  - onnx=1.22
  - pip
  - pip:
      - onnxruntime
      - onnxscript==0.7.*
      - scikit-learn
      - skl2onnx
      - onnxmltools
      - xgboost-cpu
      - lightgbm
      - gguf
