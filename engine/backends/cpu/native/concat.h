#pragma once

#include "engine/backends/cpu/native/native_lowerings.h"

namespace ty::cpu::native {

struct PlaceInConcat {
    Slot part;
    kernels::Size channels = 0; ///< Of the whole result.
};

/// The node's part of the channels-last result of the Concat that reads it, which the first part to ask
/// allocates. Empty unless the node can write there.
std::optional<PlaceInConcat> placeInConcat(const Node& node, const NativeTools& tools);

} // namespace ty::cpu::native
