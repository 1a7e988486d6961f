#pragma once

#include "engine/runtime/plan.h"

namespace ty {

/// What the caller says about the inputs, by name. Anything left out is chosen for them.
struct InputChoices {
    std::map<std::string, Tensor> tensors;
    std::map<std::string, Shape> shapes;
    std::map<std::string, std::int64_t> dims; ///< By symbol.
    std::int64_t batch = 1;                   ///< For a first axis that is still open.
};

/// Something that was chosen on the caller's behalf.
struct Assumption {
    std::string sentence;
    std::string brief; ///< For a badge: "N = 1".
};

using Assumptions = std::vector<Assumption>;

/// Concrete data for a model's inputs.
struct Feed {
    /// Never empty. There are several when an Input has samples to step through.
    std::vector<InputValues> samples;
    Assumptions assumptions;
};

/// Of an Input's tensor, or of its table's entries.
ElementType statedElement(const Node& input);

/// What loadTensor() should expect of a file for this Input.
ElementType expectedInFile(const Node& input);

/// Writes the chosen shapes and dimensions into the graph's Input nodes. Throws Error for unknown names.
void applyShapes(Graph& graph, const InputChoices& choices);

/// Gives each dimension that is still open a customary size, and says which.
Assumptions closeOpenDims(Graph& graph, std::int64_t batch);

/// Gives every valid Input a concrete shape and data. One that keeps its default becomes that constant.
/// Throws Error when a given tensor does not fit.
Feed makeFeed(Graph& graph, const Registry& registry, const InputChoices& choices);

} // namespace ty
