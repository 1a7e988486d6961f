# What the wheel's module is built against. `./dev` installs it once for each VERSION, into .env-pythonVERSION/.
name: tensoryard-python
channels:
  - conda-forge
dependencies:
  - python=VERSION
  - nanobind=2
  - patchelf>=0.18
  - binutils
