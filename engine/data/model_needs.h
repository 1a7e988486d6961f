#pragma once

#include "engine/ops/training/losses.h"

namespace ty {

/// The Inputs that are only a loss's target.
std::set<NodeId> labelInputsOf(const Graph& graph);

/// The Inputs that data must feed: those without a default, apart from those.
std::vector<Node> dataInputsOf(const Graph& graph);

/// The names that an Output, or else an Input, gives to so many scores. Empty if none does.
Texts classNamesOf(const Graph& graph, const Node& output, std::optional<std::int64_t> scores);

/// What a model says of the data that it takes.
struct ModelNeeds {
    std::vector<Node> inputs;
    bool classifies = false;
    std::optional<std::int64_t> classCount; ///< Where the shape of its scores leaves no doubt.
    Texts classes;
    std::string label; ///< The column of a table that it was trained to give.
};

/// `fallback` is for a model without a loss node. Throws Error if it has no Input to feed.
ModelNeeds needsOf(const Graph& graph, ops::LossKind fallback);

} // namespace ty
