#pragma once

#include "engine/core/tensor.h"

/// A picture is u8, height × width × channels.
namespace ty {

enum class PictureFit : std::uint8_t {
    Stretch,   ///< Height and width are scaled independently.
    Crop,      ///< The middle is kept.
    Letterbox, ///< The whole picture is kept, and padded with grey bars.
};

/// The padding value that YOLO detectors, which made letterboxing common, are trained with.
inline constexpr std::uint8_t letterboxGrey = 114;

enum class PictureFilter : std::uint8_t { Bilinear, Bicubic };

/// Height and width.
using Sides = std::array<std::int64_t, 2>;

/// How a picture gets the size that a model takes.
struct Resizing {
    PictureFit fit = PictureFit::Stretch;
    PictureFilter filter = PictureFilter::Bilinear;
    /// A crop first scales the shorter side to this. If it is zero, a crop keeps as much as it can.
    std::int64_t shortSide = 0;
    std::int64_t longSide = 0; ///< If positive, `shortSide` shrinks to keep the longer side within it.
    /// Half of an odd margin rounds down, as in transformers, and not to an even number, as in torchvision.
    bool roundsMarginDown = false;

    auto operator<=>(const Resizing&) const = default;
};

/// Where a whole picture lies in its resized form, in that form's pixels, down and across. A crop starts
/// below zero.
struct PicturePlacement {
    std::array<double, 2> start{};
    std::array<double, 2> length{};
};

/// An image file's first frame, rotated as its EXIF orientation says, with 1, 3 or 4 channels. Colours become
/// grey by their luma. An alpha that is not wanted is dropped, and a missing one is opaque. Throws Error.
Tensor decodePicture(std::string_view content, std::int64_t channels);

/// The sides that decodePicture() would give. Throws Error.
Sides sidesOfPicture(std::string_view content);

/// The sides of a picture whose shorter side is scaled as `resizing` says, rounded as torchvision and
/// transformers do. Without a short side, they are its own.
Sides scaledSides(Sides own, const Resizing& resizing);

PicturePlacement placementOf(Sides own, Sides target, const Resizing& resizing);

/// Resizes with an antialiased filter, which takes in all the pixels that an output pixel covers. The result
/// equals Pillow's.
Tensor resizedPicture(const Tensor& picture, Sides target, const Resizing& resizing = {});

} // namespace ty
