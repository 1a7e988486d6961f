#pragma once

#include "engine/study/tunables.h"

namespace ty {

/// A number that a Switch's predicate compares something with, such as the confidence that lets a sample
/// leave early.
struct Threshold {
    Tunable tunable;
    NodeId switchNode{};
    int exitPort = 1; ///< The port with fewer layers behind it.
};

/// The thresholds of a graph, in the order in which they are tested.
std::vector<Threshold> thresholdsOf(const Graph& graph);

} // namespace ty
