#pragma once

#include "engine/core/error.h"
#include "engine/core/os/child_process.h"
#include "engine/core/os/files.h"
#include "engine/io/onnx/helper/protocol.h"

#include <chrono>
#include <memory>
#include <onnx/onnx_pb.h>

namespace ty {

/// libonnx refused a model, crashed on it or hung.
class OnnxFault : public Error {
public:
    using Error::Error;
};

/// Weights up to this size may be shapes, so libonnx needs their data.
inline constexpr std::size_t maxShapeTensorBytes = 1024;

/// Leaves only the tensor's name, type and shape, and returns the tensor as it was.
onnx::TensorProto takeOnnxData(onnx::TensorProto& tensor);

/// The helper program for the program or library at `module`: in the libexec folder beside the module's own
/// folder, or else next to the module. Throws Error if it is in neither place.
Path findOnnxHelper(const Path& module);

/// libonnx's inference, converter, checker and function builders trust their input, and crash on some damaged
/// models. So they run in a helper program. It starts at the first request, and again after a crash, and ends
/// with this object.
///
/// A request throws OnnxFault if the model is at fault, and a plain Error if the helper cannot start.
class OnnxHelper {
public:
    OnnxHelper() = default;
    OnnxHelper(Path program, std::chrono::milliseconds timeout)
        : program_(std::move(program)), timeout_(timeout) {}

    /// Lets the helper get ready while the caller does other work.
    void start();

    /// A graph of only inputs, outputs and value_info, with the types that could be inferred.
    onnx::GraphProto inferTypes(onnx::ModelProto model);

    /// The model in another opset.
    onnx::ModelProto convert(onnx::ModelProto model, int opset);

    /// The body of an operator whose definition depends on its attributes and the types of its inputs.
    onnx::FunctionProto buildFunction(const onnx::NodeProto& node, int opset,
                                      const std::vector<onnx::TypeProto>& inputs);

    /// Runs the checker as if every input and output had the type `standIn`, and then strict inference.
    void check(const onnx::ModelProto& model, const onnx::TypeProto& standIn);

private:
    template <class Answer>
    Answer ask(const OnnxFrame& request);
    std::string exchange(const OnnxFrame& request);
    void awaitGreeting();
    std::string read(std::size_t count);
    void stop();

    Path program_; ///< Empty until it is needed.
    std::chrono::milliseconds timeout_ = std::chrono::seconds(onnxHelperTimeoutSeconds);
    std::unique_ptr<ChildProcess> child_;
    bool hasGreeted_ = false;
    std::string unread_;
};

} // namespace ty
