# The program in which libonnx meets untrusted models. It links nothing of the engine, so that it starts quickly.
add_executable(tensoryard_onnx_helper)
tensoryard_add_folders(tensoryard_onnx_helper .)
set_target_properties(tensoryard_onnx_helper PROPERTIES OUTPUT_NAME tensoryard-onnx-helper
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec")
target_include_directories(tensoryard_onnx_helper PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(tensoryard_onnx_helper PRIVATE ONNX::onnx protobuf::libprotobuf)

install(TARGETS tensoryard_onnx_helper DESTINATION libexec)
