# Those within a folder are batches, which build side by side.
set(folders core kernels ir ops ops/layers ops/maths ops/shapes ops/values passes runtime onednn onednn/own onednn/narrow io io/onnx io/export profile session train quantise study worker)

add_library(tensoryard_engine STATIC)
tensoryard_add_folders(tensoryard_engine ${folders})
set_target_properties(tensoryard_engine PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# Users time this code, so it is optimised even where the rest is built for a quick compile.
target_compile_options(tensoryard_engine PRIVATE $<$<CONFIG:Release>:-O2>)
# Strict C++ would keep a product and a sum apart.
set_source_files_properties(kernels/thin_convolution.cpp PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast")
# Square roots and comparisons vectorise only without errno and traps.
target_compile_options(tensoryard_engine PRIVATE -fno-math-errno -fno-trapping-math)
# The roofline's ceilings must be the machine's, in a debug build too, and need fused multiply-adds.
set_source_files_properties(profile/ceilings.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

# The vector routines exist once for each instruction set. Other CPUs leave all to oneDNN.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(instruction_sets avx2 avx512)
    set(levels x86-64-v3 x86-64-v4)
    foreach(isa level IN ZIP_LISTS instruction_sets levels)
        add_library(tensoryard_${isa} OBJECT)
        tensoryard_add_folders(tensoryard_${isa} kernels/vector)
        set_target_properties(tensoryard_${isa} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
        target_compile_options(tensoryard_${isa} PRIVATE -O2 -march=${level} -ffp-contract=fast -fno-math-errno)
        target_compile_definitions(tensoryard_${isa} PRIVATE TY_ISA=${isa})
        target_include_directories(tensoryard_${isa} PRIVATE "${PROJECT_SOURCE_DIR}")
        target_sources(tensoryard_engine PRIVATE $<TARGET_OBJECTS:tensoryard_${isa}>)
    endforeach()
endif()

target_include_directories(tensoryard_engine PUBLIC "${PROJECT_SOURCE_DIR}")
target_include_directories(tensoryard_engine SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}" "${WEBP_INCLUDE_DIR}")
target_link_libraries(tensoryard_engine
    PUBLIC nlohmann_json::nlohmann_json
    PRIVATE DNNL::dnnl ONNX::onnx protobuf::libprotobuf OpenMP::OpenMP_CXX GIF::GIF JPEG::JPEG PNG::PNG TIFF::TIFF
            ZLIB::ZLIB "${XXHASH_LIBRARY}" "${WEBP_LIBRARY}")

add_subdirectory(api)
