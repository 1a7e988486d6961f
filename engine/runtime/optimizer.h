#pragma once

#include "engine/core/aligned_bytes.h"
#include "engine/core/tensor_type.h"

namespace ty {

enum class OptimizerKind : std::uint8_t { Sgd, Adam, AdamW };

/// Indexed by OptimizerKind.
inline constexpr std::array<std::string_view, 3> optimizerNames{"sgd", "adam", "adamw"};

/// The settings have the same meanings as in PyTorch.
struct Optimizer {
    OptimizerKind kind = OptimizerKind::Adam;
    double rate = 1e-3;
    double momentum = 0.9; ///< SGD's, or Adam's first beta.
    double weightDecay = 0;
    double clipNorm = 0; ///< The limit on the global norm of all gradients. 0 turns clipping off.
};

/// Training's own copy of a weight, with the optimiser's state for it.
struct Variable {
    TensorType type;
    AlignedBytes values;
    AlignedBytes momentum; ///< This and `variance` are allocated by the first update that needs them.
    AlignedBytes variance;
    std::int64_t updates = 0;
    double gradientNorm = 0; ///< In the latest update, before clipping.
};

/// Applies one optimiser step to an f32 variable. `totalNorm` is the global norm of this run's gradients.
void update(Variable& variable, const float* gradient, double totalNorm, const Optimizer& optimizer);

} // namespace ty
