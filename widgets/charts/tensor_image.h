#pragma once

#include "engine/core/tensor.h"

#include <QImage>

/// Pictures of tensors of numbers, laid out as planes × height × width.
namespace ty::ui {

/// Blue below zero and amber above, at full strength at ±`magnitude`. NaN is red, and infinity is as text.
QColor signedColour(double value, double magnitude);
QImage signedImage(const Tensor& planes, std::int64_t plane, double magnitude);

/// `count` planes from `first` on, one as grey or three as colour, from black at `low` to white at `high`.
/// A pixel that is not finite has the colour that signedColour gives it.
QImage pictureImage(const Tensor& planes, std::int64_t first, int count, double low, double high);

/// One plane as grey or three as colour, stretched over their range.
QImage pictureImage(const Tensor& planes);

} // namespace ty::ui
