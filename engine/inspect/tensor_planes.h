#pragma once

#include "engine/core/tensor.h"

#include <map>

/// Every picture of a tensor, be it maps, an image or a heat map, is made of planes cut out of it.
namespace ty {

/// One side of a plane. It is divided into cells of `block` elements, of which the last may have fewer.
struct PlaneAxis {
    std::int64_t size = 1;
    std::int64_t stride = 1; ///< How far apart neighbours are in the tensor's row-major order.
    std::int64_t block = 1;

    // The cells that are wanted.
    std::int64_t firstCell = 0;
    std::int64_t cellCount = 1;

    /// All the cells of such a side.
    static PlaneAxis whole(std::int64_t size, std::int64_t stride, std::int64_t block = 1) {
        return {size, stride, block, 0, (size + block - 1) / block};
    }

    /// How many elements a wanted cell has, counting those cells from 0.
    std::int64_t sizeOfCell(std::int64_t cell) const {
        return std::min(block, size - (firstCell + cell) * block);
    }
    bool operator==(const PlaneAxis&) const = default;
};

struct PlaneWindow {
    static constexpr std::int64_t maxCells = 1 << 19; ///< Of all planes together.

    std::vector<std::int64_t> starts; ///< The index of each plane's first element.
    PlaneAxis rows;
    PlaneAxis columns;

    /// A cell shows its first NaN, or else its first element of the largest magnitude, so nothing that stands
    /// out is lost. Otherwise it shows its first element, which keeps a picture's channels together.
    bool keepsPeaks = true;

    std::int64_t cellCount() const { return std::ssize(starts) * rows.cellCount * columns.cellCount; }
    bool operator==(const PlaneWindow&) const = default;
};

struct Planes {
    PlaneWindow window;
    Tensor values;                 ///< Planes × rows × columns, exact, in the tensor's own element type.
    std::optional<Tensor> indices; ///< Of those values, where they are not simply each cell's first.

    /// Where in the tensor the value of this row-major cell is.
    std::int64_t indexOf(std::int64_t cell) const;
};

/// Remembers an overview of each large plane, so that only the first look at one reads all of it.
class PlaneCutter {
public:
    explicit PlaneCutter(Tensor tensor) : tensor_(std::move(tensor)) {}

    /// Empty for strings, and for a window that is too large or reaches outside the tensor.
    std::optional<Planes> cut(const PlaneWindow& window);

    /// The element that a cell shows.
    struct Peak {
        std::int64_t strength = -1;
        std::int64_t index = 0;
    };

private:
    std::vector<Peak> peaksOf(std::int64_t start, const PlaneAxis& rows, const PlaneAxis& columns);

    Tensor tensor_;
    std::map<std::array<std::int64_t, 5>, std::vector<Peak>> overviews_; ///< By start, sizes and strides.
    std::int64_t overviewedElements_ = 0;
};

} // namespace ty
