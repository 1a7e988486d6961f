cmake_minimum_required(VERSION 3.25)
project(Tensoryard VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
# mold's list of what it read breaks at a space in a path, and everything would then be linked at each build.
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
# An installed program finds the libraries that it was built with, even outside the system's folders.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

option(BUILD_TESTING "Build the tests, which need Qt Test" ON)
option(TENSORYARD_GUI "Build the window and the render command, which need Qt" ON)
option(TENSORYARD_NEEDS_ONNX_CASES "Refuse to configure where the conformance suites would be skipped" OFF)
option(TENSORYARD_SANITIZE "Build with ASan, UBSan and the fuzzer, which needs clang" OFF)

find_package(CLI11 2 REQUIRED)
find_package(dnnl 3 REQUIRED)
find_package(GIF 5 REQUIRED)
find_package(hwy 1.2 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
if(NOT DNNL_CPU_THREADING_RUNTIME STREQUAL "THREADPOOL")
    find_package(OpenMP REQUIRED)
endif()
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# conda-forge's protobuf has a package of its own, and Debian's is found by CMake's module.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
    find_package(Protobuf REQUIRED)
endif()
find_package(ONNX REQUIRED)
if(TENSORYARD_GUI)
    find_package(Qt6 6.8 REQUIRED COMPONENTS Svg Widgets)
    find_path(PULSE_INCLUDE_DIR pulse/simple.h REQUIRED)
    find_library(PULSE_LIBRARY pulse REQUIRED)
    find_library(PULSE_SIMPLE_LIBRARY pulse-simple REQUIRED)
endif()
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
# The package that libzip installs insists on its command-line tools, which Debian ships apart.
find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
find_path(WEBP_INCLUDE_DIR webp/decode.h REQUIRED)
find_library(WEBP_LIBRARY webp REQUIRED)
# These three have no CMake package in Debian.
find_path(ONIGURUMA_INCLUDE_DIR oniguruma.h REQUIRED)
find_library(ONIGURUMA_LIBRARY onig REQUIRED)
find_path(SNDFILE_INCLUDE_DIR sndfile.h REQUIRED)
find_library(SNDFILE_LIBRARY sndfile REQUIRED)
find_path(SOXR_INCLUDE_DIR soxr.h REQUIRED)
find_library(SOXR_LIBRARY soxr REQUIRED)

# Designated initialisers leave out fields on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)

# Adds every source file in the folders and below them. Each listed folder is one unity batch, which keeps builds and
# lint quick. To give a subfolder a batch of its own, list it after its parent.
function(tensoryard_add_folders target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    foreach(folder IN LISTS ARGN)
        file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.h")
        target_sources(${target} PRIVATE ${sources})
        string(MAKE_C_IDENTIFIER "${folder}" group)
        set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    endforeach()
endfunction()

# This comes before the sanitizers. The helper's crashes are answers, so they would only slow each start.
add_subdirectory(engine/io/onnx/helper/program)
add_subdirectory(engine/distributed/mpi)

if(TENSORYARD_SANITIZE)
    # Abseil's containers change their layout under ASan unless told not to, and its library was built without.
    add_compile_definitions(_GLIBCXX_ASSERTIONS NDEBUG_SANITIZER)
    add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
                        "-fsanitize-coverage-allowlist=${PROJECT_SOURCE_DIR}/tests/fuzz/covered.txt")
    add_link_options(-fsanitize=address,undefined)
endif()

set(examples_dir "share/tensoryard/examples")

add_subdirectory(engine)
if(TENSORYARD_GUI)
    add_subdirectory(widgets)
endif()
add_subdirectory(app)

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
