#pragma once

#include "engine/core/tensor.h"

#include <QImage>

/// Pictures of f32 tensors of planes × height × width.
namespace ty::ui {

/// Blue below zero and amber above, at full strength at ±`magnitude`. NaN is red.
QImage signedImage(const Tensor& planes, std::int64_t plane, double magnitude);

/// One plane as grey or three as colour, stretched over their range.
QImage pictureImage(const Tensor& planes);

} // namespace ty::ui
