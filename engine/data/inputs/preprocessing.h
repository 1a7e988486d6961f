#pragma once

#include "engine/ir/graph.h"

/// A named preset for turning pictures into numbers, such as ImageNet's.
namespace ty {

struct Preprocessing {
    std::string_view name;
    std::string_view help;
    float scale = 1;
    Reals mean;
    Reals deviation;
    Attributes others; ///< Such as how pictures are resized. If there are none, the Input keeps its own.
};

const std::vector<Preprocessing>& usualPreprocessings();

/// Replaces an Input's scale, mean and deviation, and the rest if the preset has them.
void setPreprocessing(Node& input, const Preprocessing& preprocessing);

/// The preset that matches the Input's attributes, or null if none does.
const Preprocessing* preprocessingOf(const Node& input);

/// Applies a preset to each Input that could take images. Throws Error for an unknown name, or if there is no
/// such Input.
void applyPreprocessing(Graph& graph, std::string_view name);

/// Whether the Input takes colour images as floats, but states no scale, mean or deviation.
bool leavesPixelsUnstated(const Node& input);

/// Throws Error if leavesPixelsUnstated() holds and the model is imported, since it was trained with a
/// preprocessing that is not known here.
void requireStatedPreprocessing(const Graph& graph, const Node& input);

} // namespace ty
