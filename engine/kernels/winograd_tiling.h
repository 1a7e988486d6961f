#pragma once

#include "engine/kernels/kernel_table.h"

#include <array>

namespace ty::kernels {

/// The results of a 3×3 convolution of stride 1, divided into squares.
struct WinogradTiling {
    /// The position of a tile's top-left result.
    struct Corner {
        Size picture;
        Size y;
        Size x;
    };

    using Pixels = std::array<const float*, 36>;

    PictureWindow window;
    Size side = 0;

    Size points() const { return (side + 2) * (side + 2); }
    Size count() const {
        return window.pictures * partsOf(window.down.output, side) * partsOf(window.across.output, side);
    }

    Corner cornerOf(Size tile) const {
        const Size across = partsOf(window.across.output, side);
        const Size down = partsOf(window.down.output, side);
        return {tile / across / down, tile / across % down * side, tile % across * side};
    }

    /// These list a tile's pixels row by row, with `zeros` for those outside the picture.
    Pixels inputsOf(Size tile, Rows<const float> input, const float* zeros) const {
        const auto [picture, y, x] = cornerOf(tile);
        return squareAt({picture, y - window.down.pad, x - window.across.pad}, side + 2, window.down.input,
                        window.across.input, input, zeros);
    }
    Pixels resultsOf(Size tile, Rows<const float> result, const float* zeros) const {
        return squareAt(cornerOf(tile), side, window.down.output, window.across.output, result, zeros);
    }

private:
    static Pixels squareAt(Corner corner, Size span, Size height, Size width, Rows<const float> pictures,
                           const float* zeros) {
        Pixels pixels{};
        auto* next = pixels.data();
        for (Size y = corner.y; y < corner.y + span; ++y) {
            for (Size x = corner.x; x < corner.x + span; ++x) {
                const bool isInside = y >= 0 && y < height && x >= 0 && x < width;
                *next++ = isInside ? pictures.at((corner.picture * height + y) * width + x) : zeros;
            }
        }
        return pixels;
    }
};

} // namespace ty::kernels
