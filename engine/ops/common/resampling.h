#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// One of the inputs that a place of the result is a weighted sum of.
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

/// For each axis of the input. Throws Error when the node is wrong.
std::vector<ResizedAxis> resizedAxes(const NodeContext& context);

/// The taps of each place along a concrete axis of the result. One that lies outside the input has none.
std::vector<std::vector<Tap>> tapsAlong(const NodeContext& context, const ResizedAxis& axis);

/// The weight of an input at this distance in cubic interpolation. `a` is usually -0.75.
double cubicWeight(double distance, double a);

} // namespace ty::ops
