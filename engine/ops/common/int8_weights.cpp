#include "engine/ops/common/int8_weights.h"

#include "engine/ops/common/rules.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

/// Calls `visit(index, channel)` for each element.
template <class Visit>
void forEachByChannel(const Extents& extents, int axis, const Visit& visit) {
    const AxisSplit split = splitAtAxis(extents, axis);
    std::int64_t at = 0;
    for (std::int64_t outer = 0; outer < split.outer; ++outer) {
        for (std::int64_t channel = 0; channel < split.length; ++channel) {
            for (const std::int64_t end = at + split.inner; at < end; ++at)
                visit(at, channel);
        }
    }
}

} // namespace

Int8Weights quantiseWeights(const Tensor& weights, int axis, int largestStep,
                            std::span<const double> leastScales) {
    const float* values = weights.values<float>().data();
    std::vector<float> scales(weights.extents()[axis]);
    forEachByChannel(weights.extents(), axis, [&](std::int64_t at, std::int64_t channel) {
        scales[channel] = std::max(scales[channel], std::abs(values[at]));
    });
    for (std::size_t channel = 0; channel < scales.size(); ++channel) {
        // The minimum keeps the product with an input's scale from becoming denormal.
        constexpr float leastScale = 1e-20F;
        const auto wanted = static_cast<float>(leastScales.empty() ? 0 : leastScales[channel]);
        scales[channel] = std::max({scales[channel] / static_cast<float>(largestStep), wanted, leastScale});
    }
    const auto fill = [weights, axis, scales](std::byte* data) {
        const float* from = weights.values<float>().data();
        forEachByChannel(weights.extents(), axis, [&](std::int64_t at, std::int64_t channel) {
            data[at] = static_cast<std::byte>(std::lrint(from[at] / scales[channel]));
        });
    };
    const Tensor stored =
        Tensor::fromBytes(ElementType::F32, {std::ssize(scales)}, std::as_bytes(std::span(scales)));
    return {Tensor::deferred({ElementType::I8, weights.type().shape},
                             std::format("bytes {} {} {}", weights.contentHash(), axis, stored.contentHash()),
                             fill),
            stored};
}

std::optional<Tensor> centredWeights(const Tensor& weights, const Tensor* zeros, int axis,
                                     const PrecisionSupport& support) {
    std::vector<int> offsets(weights.extents()[axis]);
    for (std::int64_t channel = 0; zeros && channel < std::ssize(offsets); ++channel)
        offsets[channel] = static_cast<int>(zeros->at(zeros->size() == 1 ? 0 : channel));
    const bool isSigned = weights.element() == ElementType::I8;
    const bool isCentred = isSigned && std::ranges::count(offsets, 0) == std::ssize(offsets);
    if (isCentred && support.hasVnni)
        return weights;
    const std::uint8_t* bytes = weights.values<std::uint8_t>().data();
    int least = 0;
    int largest = 0;
    const Tensor centred(ElementType::I8, weights.extents(), [&](std::byte* data) {
        forEachByChannel(weights.extents(), axis, [&](std::int64_t at, std::int64_t channel) {
            const int value =
                (isSigned ? int{static_cast<std::int8_t>(bytes[at])} : int{bytes[at]}) - offsets[channel];
            least = std::min(least, value);
            largest = std::max(largest, value);
            data[at] = static_cast<std::byte>(value);
        });
    });
    return support.multipliesExactly(least, largest) ? std::optional(isCentred ? weights : centred)
                                                     : std::nullopt;
}

Tensor transposedInt8(const Tensor& matrix) {
    const std::int64_t rows = matrix.extents()[0];
    const std::int64_t columns = matrix.extents()[1];
    return Tensor::deferred({matrix.element(), {columns, rows}}, "transposed " + matrix.contentHash(),
                            [=](std::byte* data) {
                                const std::byte* from = matrix.bytes().data();
                                for (std::int64_t column = 0; column < columns; ++column) {
                                    for (std::int64_t row = 0; row < rows; ++row)
                                        *data++ = from[row * columns + column];
                                }
                            });
}

} // namespace ty::ops
