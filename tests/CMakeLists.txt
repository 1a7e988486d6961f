find_package(Qt6 REQUIRED COMPONENTS Gui Test)

# ONNX's own operator tests come with its Python package. Without it, that suite is skipped.
find_package(Python3 QUIET COMPONENTS Interpreter)
find_path(ONNX_NODE_TESTS test_relu PATHS "${Python3_SITEARCH}/onnx/backend/test/data/node" NO_DEFAULT_PATH)

if(TENSORYARD_NEEDS_ONNX_CASES AND NOT ONNX_NODE_TESTS)
    message(FATAL_ERROR "The onnx Python package, which has the conformance cases, was not found.")
endif()

# Only clang can link this to its fuzzer. The readers suite replays the kept cases with any compiler.
add_library(tensoryard_readers OBJECT)
tensoryard_add_folders(tensoryard_readers fuzz)
target_link_libraries(tensoryard_readers PRIVATE tensoryard_engine)
if(TENSORYARD_SANITIZE)
    target_sources(tensoryard PRIVATE fuzz/sanitizer_settings.cpp)
    add_executable(tensoryard_fuzz)
    target_link_libraries(tensoryard_fuzz PRIVATE tensoryard_readers tensoryard_engine)
    target_link_options(tensoryard_fuzz PRIVATE -fsanitize=fuzzer)
endif()

# One executable holds every suite, since each further one would cost a link and another parse of Qt.
add_executable(tensoryard_tests)
set(tested engine)
if(TENSORYARD_GUI)
    set(tested engine widgets app)
    target_link_libraries(tensoryard_tests PRIVATE tensoryard_window)
    target_compile_definitions(tensoryard_tests PRIVATE TENSORYARD_GUI)
endif()
tensoryard_add_folders(tensoryard_tests support ${tested})
set_target_properties(tensoryard_tests PROPERTIES AUTOMOC ON)
add_dependencies(tensoryard_tests tensoryard)
target_link_libraries(tensoryard_tests PRIVATE tensoryard_api tensoryard_readers tensoryard_commands Qt6::Gui Qt6::Test
    DNNL::dnnl ONNX::onnx protobuf::libprotobuf ZLIB::ZLIB)
target_compile_options(tensoryard_tests PRIVATE -O0)
target_compile_definitions(tensoryard_tests PRIVATE
    TENSORYARD_PROGRAM="$<TARGET_FILE:tensoryard>"
    TENSORYARD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    ONNX_NODE_TESTS="${ONNX_NODE_TESTS}")

if(TENSORYARD_GUI)
    add_executable(window_bench)
    tensoryard_add_folders(window_bench bench)
    add_dependencies(window_bench tensoryard)
    target_link_libraries(window_bench PRIVATE tensoryard_window Qt6::Test DNNL::dnnl)
    target_compile_options(window_bench PRIVATE -O0)
    target_compile_definitions(window_bench PRIVATE TENSORYARD_PROGRAM="$<TARGET_FILE:tensoryard>")
endif()

# Runs a suite, with further settings in the environment. A suite that skipped a case exits with 77.
function(tensoryard_add_test name suite)
    add_test(NAME ${name} COMMAND tensoryard_tests ${suite})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "QT_QPA_PLATFORM=offscreen;${ARGN}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# engine/core/shape_test.cpp holds the suite "shape".
foreach(folder IN LISTS tested)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS "${folder}/*_test.cpp")
    foreach(file IN LISTS files)
        get_filename_component(suite "${file}" NAME_WE)
        string(REGEX REPLACE "_test$" "" suite "${suite}")
        tensoryard_add_test(${suite} ${suite})
    endforeach()
endforeach()

# On older instruction sets oneDNN chooses channel-blocked layouts, which a newer machine would seldom test.
tensoryard_add_test(random_graphs_blocked random_graphs ONEDNN_MAX_CPU_ISA=AVX)

# The same cap chooses among our own vector routines.
tensoryard_add_test(vector_kernels_avx2 vector_kernels ONEDNN_MAX_CPU_ISA=AVX2)
tensoryard_add_test(gradient_kernels_avx2 gradient_kernels ONEDNN_MAX_CPU_ISA=AVX2)
foreach(cap AVX2 AVX2_VNNI AVX512_CORE)
    string(TOLOWER "decoder_layers_${cap}" name)
    tensoryard_add_test(${name} decoder_layers ONEDNN_MAX_CPU_ISA=${cap})
endforeach()

# Without VNNI, sums of bytes can saturate, and there are no kernels for bf16.
tensoryard_add_test(precision_avx2 precision ONEDNN_MAX_CPU_ISA=AVX2)

tensoryard_add_test(new_operator_blocked "new_operator;itLeavesTheZerosOfAPaddedLayoutAlone" ONEDNN_MAX_CPU_ISA=AVX)

# Each instruction set has its own code for activations and pools.
tensoryard_add_test(nan_propagation_blocked nan_propagation ONEDNN_MAX_CPU_ISA=AVX)

# Here only so that it is linted. The test builds it as a stranger would.
add_library(tensoryard_example OBJECT)
tensoryard_add_folders(tensoryard_example ../example)
target_link_libraries(tensoryard_example PRIVATE Tensoryard::engine)
if(NOT TENSORYARD_SANITIZE)
    add_test(NAME installed_example COMMAND "${CMAKE_COMMAND}" "-DBUILD_DIR=${PROJECT_BINARY_DIR}"
        "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DGENERATOR=${CMAKE_GENERATOR}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
        -P "${CMAKE_CURRENT_SOURCE_DIR}/tools/installed_example.cmake")
endif()
