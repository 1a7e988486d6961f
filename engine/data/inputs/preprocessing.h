#pragma once

#include "engine/ir/graph.h"

/// The usual ways in which pixels become a model's numbers.
namespace ty {

struct Preprocessing {
    std::string_view name;
    std::string_view help;
    float scale = 1;
    Reals mean;
    Reals deviation;
};

const std::vector<Preprocessing>& usualPreprocessings();

/// Replaces an Input's scale, mean and deviation.
void setPreprocessing(Node& input, const Preprocessing& preprocessing);

/// The one that an Input has, or else null.
const Preprocessing* preprocessingOf(const Node& input);

/// For each Input that could take pictures. Throws Error for an unknown name, or if there is no such Input.
void applyPreprocessing(Graph& graph, std::string_view name);

/// Whether it takes colour pictures as floats, and states nothing of how.
bool leavesPixelsUnstated(const Node& input);

/// Throws Error for such an Input of an imported model, which was trained on a preprocessing of its own.
void requireStatedPreprocessing(const Graph& graph, const Node& input);

} // namespace ty
