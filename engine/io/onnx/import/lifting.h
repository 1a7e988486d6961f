#pragma once

#include <cstdint>

namespace onnx {
class ModelProto;
}

namespace ty {

class OnnxHelper;

inline constexpr std::int64_t oldestOpset = 7;

/// Upgrades a model whose opset is older than `oldestOpset` to that opset. Throws Error if libonnx cannot.
void liftOldOpset(onnx::ModelProto& model, OnnxHelper& helper);
bool needsLifting(const onnx::ModelProto& model);

} // namespace ty
