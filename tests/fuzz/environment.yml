# What clang needs for sanitized builds, beside the main environment. `./dev` installs it into .env-sanitize/.
name: tensoryard-sanitize
channels:
  - conda-forge
dependencies:
  - llvm-tools=22
