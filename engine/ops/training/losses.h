#pragma once

#include "engine/ir/graph.h"

/// A loss node only marks what training should minimise. Runs and exports leave it out.
namespace ty::ops {

/// The first four compare a prediction with a target.
enum class LossKind : std::uint8_t {
    CrossEntropy,
    BinaryCrossEntropy,
    MeanSquared,
    MeanAbsolute,
    Scalar,
    LoadBalance
};

/// The operator types of the loss nodes, indexed by LossKind.
inline constexpr std::array<std::string_view, 6> lossTypes{"CrossEntropyLoss", "BinaryCrossEntropyLoss",
                                                           "MeanSquaredLoss",  "MeanAbsoluteLoss",
                                                           "ScalarLoss",       "LoadBalanceLoss"};

inline constexpr int lossTargetPort = 1;

std::optional<LossKind> lossKindOf(const Node& node);
std::vector<NodeId> lossesOf(const Graph& graph);

/// Whether the node is a loss that compares a prediction with a target.
bool hasTarget(const Node& node);

/// The loss that says what the model is for: the last with a target, or else the last scalar. Balancing loads
/// is never that.
std::optional<NodeId> mainLossAmong(const Graph& graph, const std::vector<NodeId>& losses);

/// Removes the loss nodes, and the nodes that only they need, such as an Input of labels.
void removeLosses(Graph& graph);

} // namespace ty::ops
