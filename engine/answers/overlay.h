#pragma once

#include "engine/answers/answer.h"
#include "engine/media/picture.h"

/// Lays boxes and masks over the photo that they were found in.
namespace ty {

using Colour = std::array<std::uint8_t, 3>;

/// Twelve colours that are easy to tell apart, taken in turn.
Colour colourOfClass(std::int64_t number);

/// Relates a photo to the picture that a model got of it.
struct PhotoFrame {
    Sides photo;
    Sides picture;
    PicturePlacement placement;

    /// The frame of a photo that is the model's picture, or has its proportions.
    static PhotoFrame whole(Sides photo);

    /// In the photo's pixels, and within it.
    Box inPhoto(const Box& box) const;
};

/// The photo, in RGB, with a mask's classes tinted. Class 0 is the background, and stays as it is.
Tensor withMask(const Tensor& photo, const Tensor& mask, const PhotoFrame& frame);

/// The photo, in RGB, with the outline of each box.
Tensor withBoxes(const Tensor& photo, const std::vector<Finding>& findings, const PhotoFrame& frame);

} // namespace ty
