#pragma once

#include "engine/answers/answer.h"

/// Reads the boxes of a batch's first picture from the layouts that detectors write. The findings have no
/// names, and come best first. Throws Error for another layout.
namespace ty {

/// `logits` is N × queries × classes. Its last class means "nothing" unless there are exactly `namedClasses`.
/// `boxes` is N × queries × 4: the centre and the size, in fractions.
std::vector<Finding> detrBoxes(const Tensor& logits, const Tensor& boxes, std::int64_t namedClasses,
                               double threshold);

/// N × (4 + classes) × candidates, or the older N × candidates × (5 + classes) with a score for being an
/// object. The four are the centre and the size, in pixels. Boxes that overlap a better one are dropped.
std::vector<Finding> yoloBoxes(const Tensor& candidates, std::array<std::int64_t, 2> picture,
                               double threshold);

/// N × boxes × 6: two corners in pixels, the score and the class.
std::vector<Finding> listedBoxes(const Tensor& boxes, std::array<std::int64_t, 2> picture, double threshold);

} // namespace ty
