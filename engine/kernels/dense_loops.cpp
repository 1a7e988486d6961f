#include "engine/kernels/dense_loops.h"

#include "engine/kernels/parallel.h"
#include "engine/target/cpu_clones.h"

#include <bit>

namespace ty::kernels {
namespace {

/// Calls `work` for pieces that are long enough to be worth a thread.
template <class T, class Work>
void forEachPiece(std::span<T> values, int threads, const Work& work) {
    constexpr Size pieceLength = 1 << 14;
    forEachTask(partsOf(std::ssize(values), pieceLength), threads, [&](Size piece, int /*thread*/) {
        work(values.data() + piece * pieceLength,
             std::min(pieceLength, std::ssize(values) - piece * pieceLength));
    });
}

/// Each comparison is false for NaN, which therefore stays.
inline float clampedKeepingNan(float value, Bounds bounds) {
    const float raised = value < bounds.low ? bounds.low : value;
    return raised > bounds.high ? bounds.high : raised;
}

TY_FOR_EACH_CPU void clampFloatPiece(float* values, Size count, Bounds bounds) {
#pragma omp simd
    for (Size at = 0; at < count; ++at)
        values[at] = clampedKeepingNan(values[at], bounds);
}

TY_FOR_EACH_CPU void clampBf16Piece(std::uint16_t* values, Size count, Bounds bounds) {
#pragma omp simd
    for (Size at = 0; at < count; ++at) {
        const auto value = std::bit_cast<float>(std::uint32_t{values[at]} << 16U);
        const auto bits = std::bit_cast<std::uint32_t>(clampedKeepingNan(value, bounds));
        // Rounds to bf16, ties to even. Only a value that was replaced by a bound can change.
        values[at] = static_cast<std::uint16_t>((bits + 0x7FFFU + (bits >> 16U & 1U)) >> 16U);
    }
}

TY_FOR_EACH_CPU bool isPieceWithin(const float* values, Size count, Bounds bounds) {
    int isWithin = -1;
#pragma omp simd reduction(& : isWithin)
    for (Size at = 0; at < count; ++at)
        isWithin &= (values[at] >= bounds.low ? -1 : 0) & (values[at] <= bounds.high ? -1 : 0);
    return isWithin != 0;
}

} // namespace

void clampFloats(std::span<float> values, Bounds bounds, int threads) {
    forEachPiece(values, threads, [=](float* piece, Size count) { clampFloatPiece(piece, count, bounds); });
}

void clampBf16(std::span<std::uint16_t> values, Bounds bounds, int threads) {
    forEachPiece(values, threads,
                 [=](std::uint16_t* piece, Size count) { clampBf16Piece(piece, count, bounds); });
}

void applyScalarFunction(std::span<float> values, const PostOp& postOp, int threads) {
    forEachPiece(values, threads, [&](float* piece, Size count) {
        for (float& value : std::span(piece, count))
            value = static_cast<float>(postOp.function(value, {postOp.alpha, postOp.beta}));
    });
}

bool areAllWithin(std::span<const float> values, Bounds bounds, int threads) {
    std::atomic<bool> areWithin = true;
    forEachPiece(values, threads, [&](const float* piece, Size count) {
        if (!isPieceWithin(piece, count, bounds))
            areWithin = false;
    });
    return areWithin;
}

} // namespace ty::kernels
