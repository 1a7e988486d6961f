find_package(Qt6 REQUIRED COMPONENTS Test)

# ONNX's own operator tests come with its Python package. Without it, that suite is skipped.
find_package(Python3 QUIET COMPONENTS Interpreter)
find_path(ONNX_NODE_TESTS test_relu PATHS "${Python3_SITEARCH}/onnx/backend/test/data/node" NO_DEFAULT_PATH)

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
tensoryard_add_folders(tensoryard_tests support engine widgets profile tensors app)
set_target_properties(tensoryard_tests PROPERTIES AUTOMOC ON)
add_dependencies(tensoryard_tests tensoryard)
target_link_libraries(tensoryard_tests PRIVATE tensoryard_api tensoryard_readers tensoryard_window Qt6::Test DNNL::dnnl ONNX::onnx protobuf::libprotobuf)
target_compile_options(tensoryard_tests PRIVATE -O0)
target_compile_definitions(tensoryard_tests PRIVATE
    TENSORYARD_PROGRAM="$<TARGET_FILE:tensoryard>"
    TENSORYARD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    ONNX_NODE_TESTS="${ONNX_NODE_TESTS}")

add_executable(window_bench)
tensoryard_add_folders(window_bench bench)
add_dependencies(window_bench tensoryard)
target_link_libraries(window_bench PRIVATE tensoryard_window Qt6::Test DNNL::dnnl OpenMP::OpenMP_CXX)
target_compile_options(window_bench PRIVATE -O0)
target_compile_definitions(window_bench PRIVATE TENSORYARD_PROGRAM="$<TARGET_FILE:tensoryard>")

# engine/shape_test.cpp holds the suite "shape".
file(GLOB suites CONFIGURE_DEPENDS */*_test.cpp)
foreach(file IN LISTS suites)
    get_filename_component(suite "${file}" NAME_WE)
    string(REGEX REPLACE "_test$" "" suite "${suite}")
    add_test(NAME ${suite} COMMAND tensoryard_tests ${suite})
    set_tests_properties(${suite} PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen TIMEOUT 600)
endforeach()

# On older instruction sets oneDNN chooses channel-blocked layouts, which a newer machine would seldom test.
add_test(NAME random_graphs_blocked COMMAND tensoryard_tests random_graphs)
set_tests_properties(random_graphs_blocked PROPERTIES
    ENVIRONMENT "QT_QPA_PLATFORM=offscreen;ONEDNN_MAX_CPU_ISA=AVX" TIMEOUT 600)

# The same cap chooses among our own vector routines.
add_test(NAME vector_kernels_avx2 COMMAND tensoryard_tests vector_kernels)
set_tests_properties(vector_kernels_avx2 PROPERTIES
    ENVIRONMENT "QT_QPA_PLATFORM=offscreen;ONEDNN_MAX_CPU_ISA=AVX2" TIMEOUT 600)

# Without VNNI, sums of bytes can saturate, and there are no kernels for bf16.
add_test(NAME precision_avx2 COMMAND tensoryard_tests precision)
set_tests_properties(precision_avx2 PROPERTIES
    ENVIRONMENT "QT_QPA_PLATFORM=offscreen;ONEDNN_MAX_CPU_ISA=AVX2" TIMEOUT 600)

# Each instruction set has its own code for activations and pools.
add_test(NAME nan_propagation_blocked COMMAND tensoryard_tests nan_propagation)
set_tests_properties(nan_propagation_blocked PROPERTIES
    ENVIRONMENT "QT_QPA_PLATFORM=offscreen;ONEDNN_MAX_CPU_ISA=AVX" TIMEOUT 600)

set_tests_properties(remote PROPERTIES SKIP_REGULAR_EXPRESSION "there is no sshd")
set_tests_properties(every_control PROPERTIES SKIP_REGULAR_EXPRESSION "only when EVERY_CONTROL is set")

# Here only so that it is linted. The test builds it as a stranger would.
add_library(tensoryard_example OBJECT)
tensoryard_add_folders(tensoryard_example ../example)
target_link_libraries(tensoryard_example PRIVATE Tensoryard::engine)
if(NOT TENSORYARD_SANITIZE)
    add_test(NAME installed_example COMMAND "${CMAKE_COMMAND}" "-DBUILD_DIR=${PROJECT_BINARY_DIR}"
        "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DGENERATOR=${CMAKE_GENERATOR}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
        -P "${CMAKE_CURRENT_SOURCE_DIR}/tools/installed_example.cmake")
endif()
