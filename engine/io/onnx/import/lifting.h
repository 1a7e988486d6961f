#pragma once

#include <cstdint>

namespace onnx {
class ModelProto;
}

namespace ty {

inline constexpr std::int64_t oldestOpset = 7;

/// Rewrites a model of an older opset into that one. Throws Error when libonnx cannot.
void liftOldOpset(onnx::ModelProto& model);
bool needsLifting(const onnx::ModelProto& model);

} // namespace ty
