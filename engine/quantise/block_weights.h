#pragma once

#include "engine/quantise/quantisation.h"

/// Block-quantised weights need no calibration: each layer rounds its input as it runs.
namespace ty {

inline constexpr int floatBits = 32;

/// 4, 8 or `floatBits` for a linear layer whose matrix is stored, and otherwise empty.
std::optional<int> weightBitsOf(const Graph& graph, const Node& node);

/// Changes such a layer to that width, and returns the relative error that this adds to its weights. Going
/// back to floats restores nothing that rounding has lost. Throws Error for a weight that is not finite.
double setWeightBits(Graph& graph, NodeId id, int bits);

/// Gives each linear layer 4 bits, apart from those in `keptInF32`. The head, which every error would reach
/// undamped, and large embeddings get 8. Only the layers and the sizes are reported. Throws Error.
Quantisation quantiseInBlocks(Graph graph, const Texts& keptInF32, const Progress& progress);

} // namespace ty
