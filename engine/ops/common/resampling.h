#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// One term of an interpolation: an input index along an axis, and its weight.
struct Tap {
    std::int64_t index = 0;
    double weight = 0;
};

/// How a Resize maps one axis.
struct ResizedAxis {
    Dim input;
    Dim output;
    double scale = 1;
    double regionStart = 0;
    double regionEnd = 1;
};

/// Returns one entry for each axis of the input. Throws Error when the node's settings are invalid.
std::vector<ResizedAxis> resizedAxes(const NodeContext& context);

/// The taps of each output index along a concrete axis. An index that a crop maps outside the input has none.
std::vector<std::vector<Tap>> tapsAlong(const NodeContext& context, const ResizedAxis& axis);

/// The weight of an input at this distance in cubic interpolation. `a` is usually -0.75.
double cubicWeight(double distance, double a);

} // namespace ty::ops
