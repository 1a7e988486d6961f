#include "engine/profile/tensor_digest.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace ty {
namespace {

constexpr std::int64_t histogramBins = 48;
constexpr std::int64_t maxMapSide = 96;
constexpr std::int64_t maxVectorLength = 256;
constexpr std::size_t maxShownStringBytes = 256;

Tensor asNumbers(const Tensor& tensor) {
    if (tensor.element() != ElementType::String)
        return tensor;
    return Tensor::generate(ElementType::I64, tensor.extents(), [&](std::int64_t at) {
        return static_cast<double>(tensor.values<std::string_view>()[at].size());
    });
}

Tensor withShortStrings(const Tensor& page) {
    if (page.element() != ElementType::String)
        return page;
    std::vector<std::string> texts;
    for (const std::string_view text : page.values<std::string_view>()) {
        texts.emplace_back(text.substr(0, maxShownStringBytes));
        if (text.size() > maxShownStringBytes)
            texts.back() += std::format("… ({} bytes in all)", text.size());
    }
    return Tensor::fromStrings(page.extents(), texts);
}

template <class Visit>
void forEachValue(const Tensor& tensor, const Visit& visit) {
    if (tensor.element() == ElementType::F32) {
        for (const float value : tensor.values<float>())
            visit(double{value});
        return;
    }
    for (std::int64_t index = 0; index < tensor.size(); ++index)
        visit(tensor.at(index));
}

std::vector<std::int64_t> histogramOf(const Tensor& tensor, const TensorStatistics& statistics) {
    std::vector<std::int64_t> bins(histogramBins);
    // Halving keeps the range of f64 values from overflowing.
    const double range = statistics.max / 2 - statistics.min / 2;
    forEachValue(tensor, [&](double value) {
        if (!std::isfinite(value))
            return;
        const double fraction = range > 0 ? (value / 2 - statistics.min / 2) / range : 0.5;
        ++bins[std::min(static_cast<std::int64_t>(fraction * histogramBins), histogramBins - 1)];
    });
    return bins;
}

std::int64_t mapHeight(const Extents& extents) {
    return extents.size() < 2 ? 1 : extents[extents.size() - 2];
}

Tensor mapsOf(const Tensor& tensor, const TensorDigest& digest) {
    const std::int64_t height = mapHeight(digest.extents);
    const std::int64_t width = digest.columnCount();
    const std::int64_t count = std::min(digest.mapCount() - digest.window.firstMap, DigestWindow::maps);
    const std::int64_t rows = std::min(height, maxMapSide);
    const std::int64_t columns = std::min(width, height == 1 ? maxVectorLength : maxMapSide);
    return Tensor::generate(ElementType::F32, {count, rows, columns}, [&](std::int64_t cell) {
        const std::int64_t start = (digest.window.firstMap + cell / (rows * columns)) * height * width;
        const std::int64_t row = cell / columns % rows;
        const std::int64_t column = cell % columns;
        double strongest = 0;
        for (std::int64_t y = row * height / rows; y < (row + 1) * height / rows; ++y) {
            for (std::int64_t x = column * width / columns; x < (column + 1) * width / columns; ++x) {
                const double value = tensor.at(start + y * width + x);
                strongest = std::abs(value) > std::abs(strongest) || std::isnan(value) ? value : strongest;
            }
        }
        return strongest;
    });
}

Tensor pageOf(const Tensor& tensor, const TensorDigest& digest) {
    const DigestWindow& window = digest.window;
    const std::int64_t rows = std::min(digest.rowCount() - window.firstRow, DigestWindow::rows);
    const std::int64_t columns = std::min(digest.columnCount() - window.firstColumn, DigestWindow::columns);
    const std::size_t size = bytesOf(tensor.element());
    return {tensor.element(), {rows, columns}, [&](std::byte* data) {
                for (std::int64_t row = window.firstRow; row < window.firstRow + rows; ++row) {
                    const std::int64_t start = row * digest.columnCount() + window.firstColumn;
                    data = std::ranges::copy(tensor.bytes().subspan(start * size, columns * size), data).out;
                }
            }};
}

} // namespace

TensorStatistics statisticsOf(const Tensor& tensor) {
    if (tensor.element() == ElementType::String)
        return statisticsOf(asNumbers(tensor));
    TensorStatistics statistics{.min = HUGE_VAL, .max = -HUGE_VAL};
    double sum = 0;
    forEachValue(tensor, [&](double value) {
        if (std::isfinite(value)) {
            statistics.largestAt = value > statistics.max ? statistics.count : statistics.largestAt;
            statistics.min = std::min(statistics.min, value);
            statistics.max = std::max(statistics.max, value);
            statistics.zeros += value == 0 ? 1 : 0;
            sum += value;
        } else {
            ++(std::isnan(value) ? statistics.nans : statistics.infinities);
        }
        ++statistics.count;
    });
    const auto finite = static_cast<double>(statistics.count - statistics.nans - statistics.infinities);
    if (finite == 0) {
        statistics.min = statistics.max = statistics.mean = statistics.deviation = std::nan("");
        return statistics;
    }
    statistics.mean = sum / finite;
    double squares = 0;
    forEachValue(tensor, [&](double value) {
        squares += std::isfinite(value) ? (value - statistics.mean) * (value - statistics.mean) : 0;
    });
    statistics.deviation = std::sqrt(squares / finite);
    return statistics;
}

std::int64_t TensorDigest::rowCount() const {
    return statistics.count == 0 ? 0 : statistics.count / columnCount();
}

std::int64_t TensorDigest::mapCount() const {
    return statistics.count == 0 ? 0 : rowCount() / mapHeight(extents);
}

TensorDigest DigestedTensor::digest(DigestWindow window) { return digestOf(tensor_, window); }

TensorDigest digestOf(const Tensor& tensor, DigestWindow window) {
    const auto within = [](std::int64_t first, std::int64_t count) {
        return first >= 0 && first < count ? first : 0;
    };
    if (tensor.type().isTable()) {
        const std::vector<Leaf> leaves = leavesOf(tensor.type());
        const std::int64_t index = within(window.leaf, std::ssize(leaves));
        const Leaf leaf = leaves.empty() ? Leaf{ElementType::F32, {0}} : leaves[index];
        TensorDigest digest = digestOf(tensor.leaf(leaf), window);
        digest.window.leaf = index;
        digest.tableType = toString(tensor.type());
        digest.leafPath = leaf.path;
        digest.leafCount = std::ssize(leaves);
        return digest;
    }
    const Tensor numbers = asNumbers(tensor);
    TensorDigest digest{tensor.extents(), statisticsOf(numbers)};
    digest.window = {within(window.firstMap, digest.mapCount()), within(window.firstRow, digest.rowCount()),
                     within(window.firstColumn, digest.columnCount())};
    digest.histogram = histogramOf(numbers, digest.statistics);
    digest.maps = mapsOf(numbers, digest);
    digest.page = withShortStrings(pageOf(tensor, digest));
    return digest;
}

} // namespace ty
