#include "engine/quantise/block_rounding.h"

#include "engine/core/error.h"
#include "engine/core/halves.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/os/thread_team.h"
#include "engine/kernels/parts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty {
namespace {

using Block = std::array<float, quantisedBlockLength>;

/// Each value's nearest code, counted from the middle one.
Block codesOf(const Block& values, float scale, float lowest) {
    constexpr float roundsAway = 0x1.8p23F; // Adding it leaves no fraction, in a loop that vectorises.
    const float inverse = std::isnormal(scale) ? 1 / scale : 0;
    Block codes{};
    std::ranges::transform(values, codes.begin(), [=](float value) {
        return std::clamp(value * inverse, lowest, -lowest - 1) + roundsAway - roundsAway;
    });
    return codes;
}

/// The largest value gets the lowest code, which has no opposite. With few codes, a scale near that one often
/// fits the others better. Large weights matter more, so their errors count more.
float scaleOf(const Block& values, int bits) {
    const auto lowest = -static_cast<float>(1 << (bits - 1));
    const float peak = std::ranges::max(values, {}, [](float value) { return std::abs(value); });
    float best = peak / lowest;
    float mostExplained = 0;
    for (int step = -5; bits == 4 && step <= 5; ++step) {
        const Block codes = codesOf(values, peak / (lowest + 0.2F * static_cast<float>(step)), lowest);
        float along = 0;
        float length = 0;
        for (std::size_t at = 0; at < codes.size(); ++at) {
            const float weighted = codes[at] * std::abs(values[at] / peak);
            along += weighted * values[at];
            length += weighted * codes[at];
        }
        if (along * along > mostExplained * length) {
            best = along / length;
            mostExplained = along * best;
        }
    }
    // Scales that fit in f16 are packed in half the room.
    const float half = floatOfF16(truncatedToF16(best));
    return std::abs(half - best) < 0.004F * std::abs(best) ? half : best;
}

} // namespace

RoundedMatrix roundedToBlocks(const Tensor& rows, int bits) {
    const std::span<const float> all = rows.values<float>();
    if (!std::ranges::all_of(all, [](float value) { return std::isfinite(value); }))
        fail("its weights are not all finite numbers");
    const std::int64_t count = rows.extents()[0];
    const std::int64_t depth = rows.extents()[1];
    const std::int64_t blocks = kernels::partsOf(depth, quantisedBlockLength);
    const std::int64_t blockBytes = quantisedBlockLength * bits / 8;
    const int middle = 1 << (bits - 1);
    std::vector<std::uint8_t> packed(count * blocks * blockBytes);
    std::vector<float> scales(count * blocks);
    std::vector<double> changes(count);
    forEachTask(count, defaultThreads(), [&](std::int64_t row, int) {
        for (std::int64_t first = 0, block = row * blocks; first < depth;
             first += quantisedBlockLength, ++block) {
            Block values{};
            std::copy_n(&all[row * depth + first], std::min(quantisedBlockLength, depth - first),
                        values.begin());
            scales[block] = scaleOf(values, bits);
            const Block codes = codesOf(values, scales[block], static_cast<float>(-middle));
            for (std::int64_t at = 0; at < quantisedBlockLength; ++at) {
                packed[block * blockBytes + at * bits / 8] |= (static_cast<int>(codes[at]) + middle)
                                                              << (at * bits % 8);
                const double change = codes[at] * scales[block] - values[at];
                changes[row] += change * change;
            }
        }
    });
    const double squares = std::transform_reduce(all.begin(), all.end(), 0.0, std::plus(),
                                                 [](double value) { return value * value; });
    return {
        {Tensor::fromBytes(ElementType::U8, {count, blocks, blockBytes}, std::as_bytes(std::span(packed))),
         Tensor::fromBytes(ElementType::F32, {count, blocks}, std::as_bytes(std::span(scales))),
         {},
         bits,
         quantisedBlockLength},
        squares > 0 ? std::sqrt(std::reduce(changes.begin(), changes.end()) / squares) : 0};
}

} // namespace ty
