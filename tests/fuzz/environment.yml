# What clang needs for sanitized builds, beside the main environment. `./dev` installs it into .env-sanitize/.
name: tensoryard-sanitize
channels:
  - conda-forge
dependencies:
  - llvm-openmp=22
  - llvm-tools=22
