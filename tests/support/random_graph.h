#pragma once

#include "engine/runtime/program.h"

namespace ty::test {

/// Nodes are drawn blindly, and one that does not fit is drawn again.
struct DrawCounts {
    int tried = 0;
    int kept = 0;
};

/// A valid network of many kinds of node, with residuals, fan-outs, tables, gates and nested branches. Its
/// inputs are "x" and the predicates "p0", "p1" and "p2".
Graph randomGraph(std::uint64_t seed, DrawCounts* draws = nullptr);

/// Walks the nodes with dead tokens, as the design defines control flow. It shares only the portable
/// kernels with the engine: no guard, plan or arena. Gives the outputs in order.
std::vector<Tensor> interpret(const Graph& graph, const InputValues& inputs);

} // namespace ty::test
