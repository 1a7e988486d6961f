set(folders
    core distributed media target kernels ir analysis edit ops ops/layers ops/maths ops/ml ops/shapes ops/values passes passes/sharding anatomy runtime
    backends backends/cpu/onednn formats text text/jinja model io io/decoders io/onnx io/onnx/export io/onnx/import/expansions io/pytorch
    io/pytorch/code io/pytorch/code/rules layout inspect profile data data/sources answers session generate debug report train quantise prune study shrink experiments
    worker)

add_library(tensoryard_engine STATIC)
tensoryard_add_folders(tensoryard_engine ${folders})
set_target_properties(tensoryard_engine PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# The ONNX helper is a program of its own, which whatever links the engine may start. The MPI module is loaded.
get_target_property(sources tensoryard_engine SOURCES)
list(FILTER sources EXCLUDE REGEX "/(io/onnx/helper/program|distributed/mpi)/")
set_target_properties(tensoryard_engine PROPERTIES SOURCES "${sources}")
add_dependencies(tensoryard_engine tensoryard_onnx_helper)
if(TARGET tensoryard_mpi)
    add_dependencies(tensoryard_engine tensoryard_mpi)
endif()

# Users time this code, so it is optimised even where the rest is built for a quick compile.
target_compile_options(tensoryard_engine PRIVATE $<$<CONFIG:Release>:-O2>)

# Square roots and comparisons vectorise only without errno and traps.
target_compile_options(tensoryard_engine PRIVATE -fno-math-errno -fno-trapping-math)
# Highway includes this file once for each instruction set, so it is in no batch. It must be as fast in a debug build,
# because it measures the roofline's ceilings, and strict C++ would keep a product and a sum apart.
set_source_files_properties(kernels/vector/dispatch.cpp PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-O2;-ffp-contract=fast")

target_compile_definitions(tensoryard_engine PUBLIC TENSORYARD_EXAMPLES_FROM_PROGRAM="../${examples_dir}")
target_include_directories(tensoryard_engine PUBLIC "${PROJECT_SOURCE_DIR}")
target_include_directories(tensoryard_engine SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}" "${WEBP_INCLUDE_DIR}" "${ZIP_INCLUDE_DIR}"
    "${ONIGURUMA_INCLUDE_DIR}" "${SNDFILE_INCLUDE_DIR}" "${SOXR_INCLUDE_DIR}")
target_link_libraries(tensoryard_engine
    PUBLIC nlohmann_json::nlohmann_json
    PRIVATE DNNL::dnnl ONNX::onnx protobuf::libprotobuf Threads::Threads GIF::GIF JPEG::JPEG PNG::PNG TIFF::TIFF
            ZLIB::ZLIB hwy::hwy Eigen3::Eigen ICU::uc "${ZIP_LIBRARY}" "${XXHASH_LIBRARY}" "${WEBP_LIBRARY}"
            "${ONIGURUMA_LIBRARY}" "${SNDFILE_LIBRARY}" "${SOXR_LIBRARY}")

# oneDNN runs on our threads if it was built to take a pool. Otherwise we run on its threads, which are OpenMP's.
target_compile_options(tensoryard_engine PUBLIC -fopenmp-simd)
if(NOT DNNL_CPU_THREADING_RUNTIME STREQUAL "THREADPOOL")
    target_link_libraries(tensoryard_engine PRIVATE OpenMP::OpenMP_CXX)
endif()

add_subdirectory(api)
