# Installs BUILD_DIR, and builds and runs SOURCE_DIR/example against that installation alone.
set(work "${BUILD_DIR}/installed example")
file(REMOVE_RECURSE "${work}")

function(run)
    execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output ECHO_OUTPUT_VARIABLE COMMAND_ERROR_IS_FATAL ANY)
    set(output "${output}" PARENT_SCOPE)
endfunction()

run("${CMAKE_COMMAND}" --install "${BUILD_DIR}" --prefix "${work}/prefix")
run("${CMAKE_COMMAND}" -S "${SOURCE_DIR}/example" -B "${work}/build" -G "${GENERATOR}"
    "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DCMAKE_PREFIX_PATH=${work}/prefix")
run("${CMAKE_COMMAND}" --build "${work}/build")

run("${work}/build/profile_model" "${work}/prefix/share/tensoryard/examples/lenet.tyard")
if(NOT output MATCHES "^class [0-9]\n.*conv1.*in all: [0-9]")
    message(FATAL_ERROR "The example did not print a class and a profile.")
endif()
run(ldd "${work}/build/profile_model")
if(output MATCHES "libQt")
    message(FATAL_ERROR "The example needs Qt.")
endif()

# Only the ONNX helper can find out that this model crashes the converter.
function(expect_refusal cause)
    execute_process(COMMAND ${ARGN} "${SOURCE_DIR}/tests/fuzz/cases/onnx/refused-crashes-the-converter.onnx"
        ERROR_VARIABLE complaint OUTPUT_QUIET)
    if(NOT complaint MATCHES "${cause}")
        message(FATAL_ERROR "${ARGN} should have said '${cause}', but said: ${complaint}")
    endif()
endfunction()

expect_refusal("could not be lifted" "${work}/build/profile_model")
expect_refusal("could not be lifted" "${work}/prefix/bin/tensoryard" check)
file(RENAME "${work}/prefix/libexec/tensoryard-onnx-helper" "${work}/prefix/lib/tensoryard-onnx-helper")
expect_refusal("could not be lifted" "${work}/build/profile_model")
file(REMOVE "${work}/prefix/lib/tensoryard-onnx-helper")
expect_refusal("prefix/libexec/tensoryard-onnx-helper is missing" "${work}/build/profile_model")
file(REMOVE_RECURSE "${work}")
