#include "engine/answers/overlay.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// A copy of the photo that `paint` may change, through a function that gives each pixel.
template <class Paint>
Tensor painted(const Tensor& photo, const Paint& paint) {
    return {photo.type(), [&](std::byte* data) {
                std::ranges::copy(photo.bytes(), data);
                paint([&](std::int64_t y, std::int64_t x) {
                    return std::span<std::uint8_t, 3>(
                        reinterpret_cast<std::uint8_t*>(data) + 3 * (y * photo.extents()[1] + x), 3);
                });
            }};
}

} // namespace

Colour colourOfClass(std::int64_t number) {
    constexpr auto colours = std::to_array<Colour>({{255, 176, 32},
                                                    {48, 170, 255},
                                                    {255, 84, 96},
                                                    {72, 210, 120},
                                                    {190, 130, 255},
                                                    {255, 226, 70},
                                                    {40, 215, 205},
                                                    {255, 125, 200},
                                                    {165, 215, 60},
                                                    {255, 130, 60},
                                                    {130, 150, 255},
                                                    {215, 185, 145}});
    return colours.at(static_cast<std::uint64_t>(number) % colours.size());
}

PhotoFrame PhotoFrame::whole(Sides photo) { return {photo, photo, placementOf(photo, photo, {})}; }

Box PhotoFrame::inPhoto(const Box& box) const {
    const auto along = [this](int axis, double fraction) {
        const double share =
            (fraction * static_cast<double>(picture[axis]) - placement.start[axis]) / placement.length[axis];
        return std::clamp(share, 0.0, 1.0) * static_cast<double>(photo[axis]);
    };
    return {along(1, box.left), along(0, box.top), along(1, box.right), along(0, box.bottom)};
}

Tensor withMask(const Tensor& photo, const Tensor& mask, const PhotoFrame& frame) {
    // The mask's row or column under a pixel's centre, or −1 where the model's picture was cropped.
    const auto placeAlong = [&](int axis, std::int64_t pixel) -> std::int64_t {
        const double share = (static_cast<double>(pixel) + 0.5) / static_cast<double>(frame.photo[axis]);
        const double fraction = (frame.placement.start[axis] + share * frame.placement.length[axis]) /
                                static_cast<double>(frame.picture[axis]);
        return fraction < 0 || fraction >= 1
                   ? -1
                   : static_cast<std::int64_t>(fraction * static_cast<double>(mask.extents()[axis]));
    };
    return painted(photo, [&](const auto& pixelAt) {
        for (std::int64_t y = 0; y < frame.photo[0]; ++y) {
            const std::int64_t row = placeAlong(0, y);
            for (std::int64_t x = 0; row >= 0 && x < frame.photo[1]; ++x) {
                const std::int64_t column = placeAlong(1, x);
                if (const std::int32_t number =
                        column < 0 ? 0 : mask.values<std::int32_t>()[row * mask.extents()[1] + column])
                    std::ranges::transform(pixelAt(y, x), colourOfClass(number), pixelAt(y, x).begin(),
                                           [](int own, int tint) { return (own + tint) / 2; });
            }
        }
    });
}

Tensor withBoxes(const Tensor& photo, const std::vector<Finding>& findings, const PhotoFrame& frame) {
    const std::int64_t thickness = std::max<std::int64_t>(std::ranges::max(frame.photo) / 300, 2);
    return painted(photo, [&](const auto& pixelAt) {
        for (const Finding& found : findings | std::views::reverse) {
            const Box box = frame.inPhoto(found.box.value_or(Box()));
            const auto [left, top, right, bottom] =
                std::array{std::llround(box.left), std::llround(box.top), std::llround(box.right),
                           std::llround(box.bottom)};
            for (std::int64_t y = top; y < bottom; ++y) {
                for (std::int64_t x = left; x < right; ++x) {
                    if (std::min<std::int64_t>({x - left, y - top, right - 1 - x, bottom - 1 - y}) <
                        thickness)
                        std::ranges::copy(colourOfClass(found.number), pixelAt(y, x).begin());
                }
            }
        }
    });
}

} // namespace ty
