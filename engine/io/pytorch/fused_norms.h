#pragma once

#include "engine/model/model.h"

/// PyTorch's exporters fold a batch norm into the layer before it, which then learns quite otherwise.
namespace ty {

/// Stored with the weights, and compared with this text when they are read.
inline constexpr std::string_view fusedNormDoubt =
    "the exporter folded a batch norm into them; if it had never been trained, --fresh-norms or Restore "
    "fresh norms puts it back, "
    "and else export with optimize=False, or do_constant_folding=False";

bool mayHoldFusedNorm(const Node& node);

/// Of such a layer. Empty for any other node, or if its weights are computed.
std::optional<std::int64_t> outputChannelsOf(const Graph& graph, const Node& layer);

bool hasFusedNorms(const Graph& graph);

/// Puts each back as PyTorch makes a new one. The file cannot show that it was new, so the user must say so.
/// Throws Error if there is none, or one plainly was not.
void restoreFreshNorms(Model& model);

} // namespace ty
