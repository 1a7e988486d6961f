#pragma once

#include "engine/model/model.h"

/// PyTorch's exporters fuse a batch norm into the layer before it, which then trains very differently.
namespace ty {

/// The doubt on the fused layer's weights. Saved files hold this text and are compared with it, so it must
/// not change.
inline constexpr std::string_view fusedNormDoubt =
    "the exporter folded a batch norm into them; if it had never been trained, --fresh-norms or Restore "
    "fresh norms puts it back, "
    "and else export with optimize=False, or do_constant_folding=False";

bool mayHoldFusedNorm(const Node& node);

/// The output channels of a Conv, ConvTranspose or Gemm. Empty for any other node, or if its weights are
/// computed.
std::optional<std::int64_t> outputChannelsOf(const Graph& graph, const Node& layer);

bool hasFusedNorms(const Graph& graph);

/// Restores each fused batch norm with PyTorch's initial values. That is right only if the norm was
/// untrained, which the file cannot show, so the user must ask for it. Throws Error if there is no fused
/// norm, or if one had a scale of 0.
void restoreFreshNorms(Model& model);

} // namespace ty
