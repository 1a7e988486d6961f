#pragma once

#include "engine/data/batches.h"
#include "engine/debug/capture.h"

namespace ty {

/// A class's name, or else the number.
std::string nameOfLabel(double label, const Texts& classes);

/// The card of one of the part's samples. `input` is the model's first. Throws Error.
SampleCard cardOf(const BatchMaker& batches, std::int64_t sample, const Node& input, const Texts& classes);

} // namespace ty
