#include "engine/kernels/half_gemm.h"

#include "engine/core/halves.h"

#include <algorithm>

namespace ty::kernels {

std::optional<HalfFormat> halfFormatOf(std::span<const float> values) {
    const auto areAll = [&](const auto& fits) {
        constexpr std::size_t atOnce = 1024; // Without an exit, the inner loop vectorises.
        unsigned misfits = 0;
        for (std::size_t first = 0; first < values.size() && misfits == 0; first += atOnce) {
            for (const float value : values.subspan(first, std::min(atOnce, values.size() - first)))
                misfits |= fits(value) ? 0 : 1;
        }
        return misfits == 0;
    };
    if (areAll([](float value) { return (std::bit_cast<std::uint32_t>(value) & 0xFFFFU) == 0; }))
        return HalfFormat::Bf16;
    if (areAll([](float value) { return floatOfF16(truncatedToF16(value)) == value; }))
        return HalfFormat::F16;
    return std::nullopt;
}

void HalfGemm::pack(Strided matrix, HalfFormat format, std::uint16_t* packed) const {
    forEachTask(strips(), processor_.threads, [&](Size strip, int) {
        std::array<float, stripWidth> row{};
        for (Size at = 0; at < depth_; ++at) {
            for (Size column = strip * stripWidth; column < std::min((strip + 1) * stripWidth, columns_);
                 ++column)
                row[column % stripWidth] = matrix.data[at * matrix.rowStride + column * matrix.columnStride];
            std::uint16_t* to = packed + (strip * depth_ + at) * stripWidth;
            if (format == HalfFormat::F16)
                std::ranges::transform(row, to, truncatedToF16);
            else
                std::ranges::transform(row, to, [](float value) {
                    return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16U);
                });
        }
    });
}

void HalfGemm::operator()(Rows<const float> left, HalfStrip packed, Rows<float> result,
                          const Epilogue& epilogue, float* scratch) const {
    constexpr Size rowsAtOnce = 64 * tileHeight;
    const KernelTable& table = *processor_.table;
    forEachTask(partsOf(rows_, rowsAtOnce) * strips(), processor_.threads, [&](Size task, int thread) {
        const Size row = task / strips() * rowsAtOnce;
        const Size column = task % strips() * stripWidth;
        StripGemm product{.left = left.from(row),
                          .rows = std::min(rowsAtOnce, rows_ - row),
                          .depth = depth_,
                          .columns = std::min(stripWidth, columns_ - column),
                          .result = result.from(row, column),
                          .epilogue = epilogue.from(row, column)};
        if (!widensStrips())
            return table.multiplyHalves(product, {packed.values + column * depth_, packed.format});
        float* widened = scratch + thread * deepestChunk * stripWidth;
        product.right = widened;
        for (Size first = 0; first < depth_; first += deepestChunk) {
            product.left = left.from(row, first);
            product.depth = std::min(deepestChunk, depth_ - first);
            product.accumulates = first > 0;
            product.epilogue = first + product.depth == depth_ ? epilogue.from(row, column) : Epilogue();
            table.widenStrip({packed.values + column * depth_ + first * stripWidth, packed.format},
                             product.depth, product.columns, widened);
            table.multiply(product);
        }
    });
}

} // namespace ty::kernels
