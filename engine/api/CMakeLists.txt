# The engine for other programs: a shared library that exports tensoryard.h and nothing else.
include(CMakePackageConfigHelpers)

add_library(tensoryard_api OBJECT)
tensoryard_add_folders(tensoryard_api .)
set_target_properties(tensoryard_api PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_link_libraries(tensoryard_api PRIVATE tensoryard_engine)
target_compile_definitions(tensoryard_api PRIVATE TENSORYARD_VERSION="${PROJECT_VERSION}")
# Every call from Python goes through this code.
target_compile_options(tensoryard_api PRIVATE $<$<CONFIG:Release>:-O2>)

add_library(tensoryard_library SHARED $<TARGET_OBJECTS:tensoryard_api>)
add_library(Tensoryard::engine ALIAS tensoryard_library)
set_target_properties(tensoryard_library PROPERTIES OUTPUT_NAME tensoryard EXPORT_NAME engine SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_compile_features(tensoryard_library INTERFACE cxx_std_20)
target_include_directories(tensoryard_library INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
target_link_libraries(tensoryard_library PRIVATE tensoryard_engine)
target_link_options(tensoryard_library PRIVATE LINKER:--exclude-libs,ALL)

write_basic_package_version_file(TensoryardConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
# The Python module is built against the build folder.
export(TARGETS tensoryard_library NAMESPACE Tensoryard:: FILE "${PROJECT_BINARY_DIR}/TensoryardConfig.cmake")
install(TARGETS tensoryard_library EXPORT Tensoryard DESTINATION lib)
install(FILES tensoryard.h DESTINATION include)
install(EXPORT Tensoryard NAMESPACE Tensoryard:: FILE TensoryardConfig.cmake DESTINATION lib/cmake/Tensoryard)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/TensoryardConfigVersion.cmake" DESTINATION lib/cmake/Tensoryard)
