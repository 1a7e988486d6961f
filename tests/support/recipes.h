#pragma once

#include "engine/ir/operator.h"

namespace ty::test {

/// How to make a specimen.
struct Recipe {
    std::string op;
    /// Separated by |. Each is a shape, with its type in front unless it is a float; or = and a literal to
    /// bind, or == and one of the float type; or table and the shapes of its entries; or positive or
    /// above-one and a shape; or _ to leave the port as the palette does.
    std::string inputs;
    std::string attributes;
    Phase phase = Phase::Inference;
};

std::vector<Recipe> recipes();

} // namespace ty::test
