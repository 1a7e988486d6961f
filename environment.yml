# Everything that building, testing and linting need. `./dev` installs it into .env/.
name: tensoryard
channels:
  - conda-forge
dependencies:
  - qt6-main=6.12
  - onednn=3.13.*=threadpool*
  - libonnx=1.22
  - libprotobuf
  - nlohmann_json=3
  - cli11=2
  - xxhash
  - libpng
  - libjpeg-turbo
  - libwebp-base=1
  - libtiff=4
  - giflib
  - zlib
  - libzip=1
  - icu
  - oniguruma=6
  - libsndfile=1
  - soxr
  - pulseaudio-client
  - libhwy=1
  - eigen
  - openmpi=5
  - cxx-compiler
  - cmake
  - ninja
  - ccache
  - mold
  - clang-tools=22
  - clang-22
  - onnx=1.22
  - ruff
  - mypy
