#pragma once

#include "engine/core/tensor.h"

#include <map>

/// Feature maps, images and heat maps are all drawn from planes, which are 2-D slices of a tensor.
namespace ty {

/// One axis of a plane. It is divided into cells of `block` elements, of which the last may have fewer.
struct PlaneAxis {
    std::int64_t size = 1;
    std::int64_t stride = 1; ///< How far apart neighbours are in the tensor's row-major order.
    std::int64_t block = 1;

    // The cells that are wanted.
    std::int64_t firstCell = 0;
    std::int64_t cellCount = 1;

    /// An axis on which all cells are wanted.
    static PlaneAxis whole(std::int64_t size, std::int64_t stride, std::int64_t block = 1) {
        return {size, stride, block, 0, (size + block - 1) / block};
    }

    /// The number of elements in a cell. `cell` counts from `firstCell`.
    std::int64_t sizeOfCell(std::int64_t cell) const {
        return std::min(block, size - (firstCell + cell) * block);
    }
    bool operator==(const PlaneAxis&) const = default;
};

struct PlaneWindow {
    static constexpr std::int64_t maxCells = 1 << 19; ///< The limit for all planes together.

    std::vector<std::int64_t> starts; ///< The index of each plane's first element.
    PlaneAxis rows;
    PlaneAxis columns;

    /// If true, a cell shows its first NaN, or else its first element of the largest magnitude, so that
    /// outliers stay visible. If false, it shows its first element, so that all channels of an image sample
    /// the same pixel.
    bool keepsPeaks = true;

    std::int64_t cellCount() const { return std::ssize(starts) * rows.cellCount * columns.cellCount; }
    bool operator==(const PlaneWindow&) const = default;
};

struct Planes {
    PlaneWindow window;
    Tensor values; ///< Planes × rows × columns, exact, in the tensor's own element type.
    /// The flat index of each value. Empty if each cell shows its first element.
    std::optional<Tensor> indices;

    /// The flat index in the tensor of the value that a cell shows. Cells count in row-major order.
    std::int64_t indexOf(std::int64_t cell) const;
};

/// Extracts downsampled planes from a tensor. It caches an overview of each large plane, so that zoomed-out
/// views read the whole plane only once.
class PlaneCutter {
public:
    explicit PlaneCutter(Tensor tensor) : tensor_(std::move(tensor)) {}

    /// Empty for strings, and for a window that is too large or reaches outside the tensor.
    std::optional<Planes> cut(const PlaneWindow& window);

    /// The element that a cell shows.
    struct Peak {
        std::int64_t magnitudeKey = -1;
        std::int64_t index = 0;
    };

private:
    std::vector<Peak> peaksOf(std::int64_t start, const PlaneAxis& rows, const PlaneAxis& columns);

    Tensor tensor_;
    std::map<std::array<std::int64_t, 5>, std::vector<Peak>> overviews_; ///< By start, sizes and strides.
    std::int64_t overviewedElements_ = 0;
};

} // namespace ty
