#pragma once

#include "tests/support/sketch.h"

namespace ty::test {

/// A small valid model around a node called "it", whose first output is the model's.
struct Specimen {
    std::string label;
    Graph graph;
    Phase phase = Phase::Inference;

    const Node& node() const { return *graph.findNode("it"); }
};

/// At least one for each operator, and one for each of its ways of working. Float inputs have this type.
std::vector<Specimen> specimens(const std::string& floatType);

/// The float inputs and the weights that are not settings.
std::vector<Source> differentiableSources(const Graph& graph);

/// Adds an output that weighs each element of the first differently, so that no mistake in a gradient
/// cancels out, and returns it.
Objective addWeightedSum(Graph& graph);

} // namespace ty::test
