#pragma once

#include "engine/ops/common/rules.h"

namespace ty::ops {

/// An Einsum's equation, with a label for each axis. The axes that an ellipsis stands for get labels too.
struct Equation {
    std::vector<std::string> inputs;
    std::string output;
    std::map<char, Dim> sizes;
};

/// Parses the node's equation. Throws Error when it is malformed or does not fit the inputs.
Equation equationOf(const NodeContext& context);

} // namespace ty::ops
