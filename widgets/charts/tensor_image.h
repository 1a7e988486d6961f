#pragma once

#include "engine/core/tensor.h"

#include <QImage>

/// Pictures of tensors of numbers, laid out as planes × height × width.
namespace ty::ui {

/// Blue below zero and amber above, at full strength at ±`magnitude`. NaN is red, and infinity has the
/// theme's text colour.
QColor signedColour(double value, double magnitude);
QImage signedImage(const Tensor& planes, std::int64_t plane, double magnitude);

/// Draws `count` planes starting at `first`, one as grey or three as RGB, from black at `low` to white at
/// `high`. A pixel that is not finite has the colour that signedColour gives it.
QImage pictureImage(const Tensor& planes, std::int64_t first, int count, double low, double high);

/// One plane as grey or three as colour, stretched over their range.
QImage pictureImage(const Tensor& planes);

} // namespace ty::ui
