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

/// Whether all of the model's parameters are those that layers from the palette start with. Nothing is lost
/// if such a model is resized.
bool isUntrained(const Graph& graph);

/// Removes what the first Input and Output have taken on from other data, so that an untrained model can be
/// fitted afresh.
void forgetFit(Graph& graph);

/// The loss for a model without a loss node: `chosen`, unless that is the default of cross-entropy and the
/// model's result is a number.
ops::LossKind fallbackLossOf(const Graph& graph, ops::LossKind chosen);

/// What a model requires of its data.
struct ModelNeeds {
    std::vector<Node> inputs;
    bool classifies = false;
    std::optional<std::int64_t> classCount; ///< Set if the shape of the scores determines it.
    Texts classes;
    std::string label; ///< The name of the CSV column that the model was trained to predict.
    bool regresses = false;
    bool mayRegress = false; ///< Its loss is only the default, so labels that are no classes may change that.
    bool isUntrained = false;
    bool embedsInput = false; ///< An Embedding reads its first Input.
    /// The last size of its scores, if it has a row of them for each token.
    std::optional<std::int64_t> scoresPerToken;
};

/// `fallback` is for a model without a loss node. Throws Error if it has no Input to feed.
ModelNeeds needsOf(const Graph& graph, ops::LossKind fallback);

} // namespace ty
