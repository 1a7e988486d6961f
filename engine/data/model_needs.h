#pragma once

#include "engine/ops/training/losses.h"

namespace ty {

/// The Inputs that are only a loss's target.
std::set<NodeId> labelInputsOf(const Graph& graph);

/// The Inputs that data must feed: those that an Output or a loss needs, except label Inputs and Inputs with
/// a default.
std::vector<Node> dataInputsOf(const Graph& graph);

/// The Output's class names, or else those of an Input that lists exactly `scores` classes. Empty if there
/// are none.
Texts classNamesOf(const Graph& graph, const Node& output, std::optional<std::int64_t> scores);

/// What a model requires of its data.
struct ModelNeeds {
    std::vector<Node> inputs;
    bool classifies = false;
    std::optional<std::int64_t> classCount; ///< Set if the shape of the scores determines it.
    Texts classes;
    std::string label; ///< The name of the CSV column that the model was trained to predict.
};

/// `fallback` is for a model without a loss node. Throws Error if it has no Input to feed.
ModelNeeds needsOf(const Graph& graph, ops::LossKind fallback);

} // namespace ty
