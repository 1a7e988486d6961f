#pragma once

#include "engine/ir/graph.h"

/// A loss node only marks what training should minimise. Runs and exports leave it out.
namespace ty::ops {

enum class LossKind : std::uint8_t { CrossEntropy, BinaryCrossEntropy, MeanSquared, MeanAbsolute };

/// The operator types of the loss nodes, indexed by LossKind.
inline constexpr std::array<std::string_view, 4> lossTypes{"CrossEntropyLoss", "BinaryCrossEntropyLoss",
                                                           "MeanSquaredLoss", "MeanAbsoluteLoss"};
inline constexpr int lossTargetPort = 1;

std::optional<LossKind> lossKindOf(const Node& node);
std::vector<NodeId> lossesOf(const Graph& graph);

/// Removes the loss nodes, and the nodes that only they need, such as an Input of labels.
void removeLosses(Graph& graph);

} // namespace ty::ops
