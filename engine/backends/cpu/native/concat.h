#pragma once

#include "engine/backends/cpu/native/native_lowerings.h"

namespace ty::cpu::native {

/// The node's part of the channels-last result of the Concat that reads it, which the first part to ask
/// allocates. Empty unless the node can write there.
std::optional<Slot> placeInConcat(const Node& node, const NativeTools& tools);

} // namespace ty::cpu::native
