#pragma once

#include "engine/passes/precision/weighted_layers.h"
#include "engine/quantise/calibration.h"

/// Bias correction, as in Nagel et al., 2019. A layer's inputs are seldom centred on zero, so the errors of
/// its rounded weights shift the mean of each channel. Taking that shift out of the bias costs nothing in a
/// run.
namespace ty {

/// The mean of what each weight of a channel multiplies. A convolution has one for each tap of each input
/// channel, since some taps often fall on the padding.
std::vector<double> meanInputsOf(const WeightedLayer& layer, const CalibratedRange& input);

/// `bias` less the shift that rounding `weights` causes. It has one value for each channel, in any shape.
Tensor correctedBias(const Tensor& bias, const WeightedLayer& layer, const Tensor& weights,
                     const ops::Int8Weights& rounded, std::span<const double> meanInputs);

} // namespace ty
