#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// Turns what each Input does to pictures or to a table into nodes, so that any runtime gives the same answer
/// from raw data. An Input of pictures then takes u8 pixels, N × height × width × channels, of any size. An
/// Input of a table becomes an Input for each column: f32 with NaN for a gap, or strings for categories.
/// Throws Error if there is no such Input, or if ONNX's operators cannot do what one asks for.
void spellOutPreparation(Graph& graph);

} // namespace ty
