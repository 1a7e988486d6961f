#pragma once

#include "engine/core/aligned_bytes.h"
#include "engine/core/tensor_type.h"

namespace ty {

enum class OptimizerKind : std::uint8_t { Sgd, Adam, AdamW };

/// By OptimizerKind.
inline constexpr std::array<std::string_view, 3> optimizerNames{"sgd", "adam", "adamw"};

/// Each means what it does in PyTorch.
struct Optimizer {
    OptimizerKind kind = OptimizerKind::Adam;
    double rate = 1e-3;
    double momentum = 0.9; ///< SGD's, or Adam's first beta.
    double weightDecay = 0;
    double clipNorm = 0; ///< Of all gradients together. 0 clips nothing.
};

/// Training's own copy of a weight, and what the optimiser remembers of it.
struct Variable {
    TensorType type;
    AlignedBytes values;
    AlignedBytes momentum; ///< These two are made by the first update that needs them.
    AlignedBytes variance;
    std::int64_t updates = 0;
    double gradientNorm = 0; ///< In the latest update, before clipping.
};

/// For an f32 variable. `totalNorm` is that of all gradients of this run together.
void update(Variable& variable, const float* gradient, double totalNorm, const Optimizer& optimizer);

} // namespace ty
