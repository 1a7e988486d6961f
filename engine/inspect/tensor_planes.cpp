#include "engine/inspect/tensor_planes.h"

#include "engine/inspect/tensor_elements.h"

#include <bit>
#include <limits>

namespace ty {
namespace {

using Peak = PlaneCutter::Peak;

constexpr std::int64_t leastOverviewedElements = 1 << 16;
constexpr std::int64_t overviewBlockElements = 64;

/// An integer that orders values by magnitude, with NaN above infinity. A double's bits, without the sign,
/// have that order.
std::int64_t magnitudeKeyOf(double value) {
    constexpr auto infinity = std::bit_cast<std::int64_t>(std::numeric_limits<double>::infinity());
    return std::min(std::bit_cast<std::int64_t>(value) & std::numeric_limits<std::int64_t>::max(),
                    infinity + 1);
}

void keepLarger(Peak& kept, const Peak& other) {
    if (other.magnitudeKey > kept.magnitudeKey ||
        (other.magnitudeKey == kept.magnitudeKey && other.index < kept.index))
        kept = other;
}

std::int64_t offsetOfCell(const PlaneAxis& axis, std::int64_t cell) {
    return (axis.firstCell + cell) * axis.block * axis.stride;
}

std::int64_t wantedElements(const PlaneAxis& axis) {
    return std::min(axis.cellCount * axis.block, axis.size - axis.firstCell * axis.block);
}

bool liesWithin(const PlaneAxis& axis, std::int64_t elements) {
    const auto isBetween = [](std::int64_t least, std::int64_t value, std::int64_t most) {
        return least <= value && value <= most;
    };
    if (!isBetween(1, axis.size, elements) || !isBetween(1, axis.block, maxElements) ||
        !isBetween(1, axis.stride, elements / std::max<std::int64_t>(axis.size - 1, 1)))
        return false;
    const std::int64_t cells = PlaneAxis::whole(axis.size, axis.stride, axis.block).cellCount;
    return isBetween(1, axis.cellCount, PlaneWindow::maxCells) &&
           isBetween(0, axis.firstCell, cells - axis.cellCount);
}

bool liesWithin(const PlaneWindow& window, std::int64_t elements) {
    if (!liesWithin(window.rows, elements) || !liesWithin(window.columns, elements) ||
        std::ssize(window.starts) >
            PlaneWindow::maxCells / (window.rows.cellCount * window.columns.cellCount))
        return false;
    const std::int64_t reach =
        (window.rows.size - 1) * window.rows.stride + (window.columns.size - 1) * window.columns.stride;
    return std::ranges::all_of(window.starts,
                               [&](std::int64_t start) { return start >= 0 && start < elements - reach; });
}

/// Updates the peaks of the cells along one line of `axis`. The cells lie `cellStride` apart in `cells`.
void scanLine(const Tensor& tensor, std::int64_t start, const PlaneAxis& axis, Peak* cells,
              std::int64_t cellStride) {
    const auto scanChunk = [&](std::span<const double> chunk, std::int64_t done) {
        for (std::int64_t at = 0, cell = done / axis.block; at < std::ssize(chunk); ++cell) {
            const std::int64_t end = std::min(std::ssize(chunk), (cell + 1) * axis.block - done);
            Peak best;
            for (; at < end; ++at) {
                const std::int64_t magnitudeKey = magnitudeKeyOf(chunk[at]);
                best.index = magnitudeKey > best.magnitudeKey ? at : best.index;
                best.magnitudeKey = std::max(magnitudeKey, best.magnitudeKey);
            }
            keepLarger(cells[cell * cellStride],
                       {best.magnitudeKey, start + (done + best.index) * axis.stride});
        }
    };
    forEachChunk(tensor, start, axis.stride, wantedElements(axis), scanChunk);
}

std::vector<Peak> scanPlane(const Tensor& tensor, std::int64_t start, const PlaneAxis& rows,
                            const PlaneAxis& columns) {
    // Scan along the axis with the smaller stride, unless its lines are so short that their overhead
    // dominates.
    constexpr std::int64_t shortLine = 16;
    const bool alongRows = std::min(wantedElements(rows), wantedElements(columns)) < shortLine
                               ? wantedElements(columns) >= wantedElements(rows)
                               : columns.stride <= rows.stride;
    const PlaneAxis& along = alongRows ? columns : rows;
    const PlaneAxis& across = alongRows ? rows : columns;
    const std::int64_t corner = start + offsetOfCell(rows, 0) + offsetOfCell(columns, 0);
    std::vector<Peak> peaks(rows.cellCount * columns.cellCount);
    for (std::int64_t line = 0; line < wantedElements(across); ++line)
        scanLine(tensor, corner + line * across.stride, along,
                 &peaks[line / across.block * (alongRows ? columns.cellCount : 1)],
                 alongRows ? 1 : columns.cellCount);
    return peaks;
}

/// The longer side is shrunk first, as a view shrinks it.
std::pair<PlaneAxis, PlaneAxis> overviewAxes(const PlaneAxis& rows, const PlaneAxis& columns) {
    std::int64_t height = 1;
    std::int64_t width = 1;
    while (height * width < overviewBlockElements)
        (rows.size / height > columns.size / width ? height : width) *= 2;
    return {PlaneAxis::whole(rows.size, rows.stride, height),
            PlaneAxis::whole(columns.size, columns.stride, width)};
}

/// Restates the wanted cells in units of the overview's cells rather than of elements.
PlaneAxis overCellsOf(const PlaneAxis& overview, const PlaneAxis& wanted) {
    return {overview.cellCount, 1, wanted.block / overview.block, wanted.firstCell, wanted.cellCount};
}

std::vector<Peak> mergePeaks(const std::vector<Peak>& overview, const PlaneAxis& rows,
                             const PlaneAxis& columns) {
    std::vector<Peak> peaks(rows.cellCount * columns.cellCount);
    for (std::int64_t row = 0; row < wantedElements(rows); ++row) {
        const Peak* next = &overview[(offsetOfCell(rows, 0) + row) * columns.size + offsetOfCell(columns, 0)];
        Peak* merged = &peaks[row / rows.block * columns.cellCount];
        for (std::int64_t cell = 0; cell < columns.cellCount; ++cell) {
            for (std::int64_t left = columns.sizeOfCell(cell); left > 0; --left)
                keepLarger(merged[cell], *next++);
        }
    }
    return peaks;
}

} // namespace

std::int64_t Planes::indexOf(std::int64_t cell) const {
    if (indices)
        return indices->values<std::int64_t>()[cell];
    const std::int64_t line = cell / window.columns.cellCount;
    return window.starts[line / window.rows.cellCount] +
           offsetOfCell(window.rows, line % window.rows.cellCount) +
           offsetOfCell(window.columns, cell % window.columns.cellCount);
}

std::optional<Planes> PlaneCutter::cut(const PlaneWindow& window) {
    if (!isNumber(tensor_.element()) || !liesWithin(window, tensor_.size()))
        return std::nullopt;
    const bool seeksPeaks = window.keepsPeaks && (window.rows.block > 1 || window.columns.block > 1);
    std::vector<std::int64_t> indices;
    indices.reserve(window.cellCount());
    for (const std::int64_t start : window.starts) {
        if (seeksPeaks) {
            for (const Peak& peak : peaksOf(start, window.rows, window.columns))
                indices.push_back(peak.index);
            continue;
        }
        for (std::int64_t row = 0; row < window.rows.cellCount; ++row) {
            for (std::int64_t column = 0; column < window.columns.cellCount; ++column)
                indices.push_back(start + offsetOfCell(window.rows, row) +
                                  offsetOfCell(window.columns, column));
        }
    }
    const Extents extents{std::ssize(window.starts), window.rows.cellCount, window.columns.cellCount};
    return Planes{window, elementsAt(tensor_, indices, extents),
                  seeksPeaks ? std::optional(Tensor::fromIntegers(indices)) : std::nullopt};
}

std::vector<Peak> PlaneCutter::peaksOf(std::int64_t start, const PlaneAxis& rows, const PlaneAxis& columns) {
    const auto [overviewRows, overviewColumns] = overviewAxes(rows, columns);
    if (rows.size * columns.size < leastOverviewedElements || rows.block % overviewRows.block != 0 ||
        columns.block % overviewColumns.block != 0)
        return scanPlane(tensor_, start, rows, columns);

    const std::array key{start, rows.size, rows.stride, columns.size, columns.stride};
    if (!overviews_.contains(key)) {
        // There is room for two ways of slicing the tensor, since two views may show it at once.
        if (overviewedElements_ >= 2 * tensor_.size()) {
            overviews_.clear();
            overviewedElements_ = 0;
        }
        overviews_[key] = scanPlane(tensor_, start, overviewRows, overviewColumns);
        overviewedElements_ += rows.size * columns.size;
    }
    return mergePeaks(overviews_[key], overCellsOf(overviewRows, rows),
                      overCellsOf(overviewColumns, columns));
}

} // namespace ty
