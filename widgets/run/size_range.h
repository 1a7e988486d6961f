#pragma once

#include "engine/core/text.h"
#include "engine/data/inputs/input_shapes.h"

namespace ty::ui {

/// What "the size" of a sample means: one open dimension, or the product of several.
struct SizeAxis {
    Texts dims;

    std::string title() const { return join(dims, " × "); }

    /// Zero if one of the dimensions is missing.
    double sizeIn(const DimSizes& sizes) const;
    bool operator==(const SizeAxis&) const = default;
};

struct SizeRange {
    SizeAxis axis;
    double low = 0;
    double high = 0;

    bool contains(double size) const { return size >= low && size <= high; }

    /// "T from 20 to 60", or "T = 20".
    std::string title() const;
    bool operator==(const SizeRange&) const = default;
};

/// The open dimensions of each entry of `sets`, whose entries have `shapes`.
template <class Sets>
std::vector<DimSizes> dimsOfEach(const Graph& graph, const Sets& sets) {
    const std::vector<const Node*> inputs = graph.nodesOf(own::input);
    std::vector<DimSizes> all;
    all.reserve(sets.size());
    for (const auto& set : sets)
        all.push_back(dimsOfShapes(inputs, set.shapes));
    return all;
}

/// The dimensions that do not have one size throughout.
Texts varyingDimsOf(const std::vector<DimSizes>& all);

/// The axes that tell these sizes apart, the most telling first. If nothing varies, it is the longest
/// dimension.
std::vector<SizeAxis> sizeAxesOf(const std::vector<DimSizes>& all);

/// "1,024"
std::string formatRunSize(double size);

} // namespace ty::ui
