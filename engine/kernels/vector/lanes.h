#pragma once

// This folder is compiled once for each instruction set, into the namespace TY_ISA. It must leave no function
// of another namespace behind, such as one of the standard library's that is not inlined: the linker could
// give that copy to a CPU that cannot run it.

#include "engine/kernels/routines.h"

#include <immintrin.h>
#include <type_traits>

#define TY_INLINE [[gnu::always_inline]] inline
#define TY_UNROLL _Pragma("GCC unroll 36")

namespace ty::kernels::TY_ISA {

#ifdef __AVX512F__
inline constexpr Size lanes = 16;
inline constexpr Size panelVectors = 4; ///< With tileHeight, as many sums as the registers hold.
#else
inline constexpr Size lanes = 8;
inline constexpr Size panelVectors = 2;
#endif

using Floats = float __attribute__((vector_size(lanes * sizeof(float))));
using Ints = std::int32_t __attribute__((vector_size(lanes * sizeof(float))));

TY_INLINE Size lesser(Size a, Size b) { return a < b ? a : b; }
TY_INLINE Floats splat(float value) { return value - Floats{}; }

#ifdef __AVX512F__
TY_INLINE Floats load(const float* from) { return _mm512_loadu_ps(from); }
TY_INLINE void store(float* to, Floats values) { _mm512_storeu_ps(to, values); }
TY_INLINE __mmask16 firstLanes(Size count) { return _bzhi_u32(~0U, count); }
TY_INLINE Floats loadFew(const float* from, Size count) {
    return _mm512_maskz_loadu_ps(firstLanes(count), from);
}
TY_INLINE void storeFew(float* to, Floats values, Size count) {
    _mm512_mask_storeu_ps(to, firstLanes(count), values);
}
TY_INLINE Floats squareRoot(Floats x) { return _mm512_maskz_sqrt_ps(0xffff, x); }

/// A NaN in `x` is passed on.
TY_INLINE Floats atLeast(Floats bound, Floats x) { return _mm512_maskz_max_ps(0xffff, bound, x); }
TY_INLINE Floats atMost(Floats bound, Floats x) { return _mm512_maskz_min_ps(0xffff, bound, x); }
inline constexpr Ints laneNumbers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#else
inline constexpr Ints laneNumbers{0, 1, 2, 3, 4, 5, 6, 7};
TY_INLINE Floats load(const float* from) { return _mm256_loadu_ps(from); }
TY_INLINE void store(float* to, Floats values) { _mm256_storeu_ps(to, values); }
TY_INLINE __m256i firstLanes(Size count) {
    return __builtin_bit_cast(__m256i, laneNumbers < static_cast<int>(count));
}
TY_INLINE Floats loadFew(const float* from, Size count) {
    return _mm256_maskload_ps(from, firstLanes(count));
}
TY_INLINE void storeFew(float* to, Floats values, Size count) {
    _mm256_maskstore_ps(to, firstLanes(count), values);
}
TY_INLINE Floats squareRoot(Floats x) { return _mm256_sqrt_ps(x); }
TY_INLINE Floats atLeast(Floats bound, Floats x) { return _mm256_max_ps(bound, x); }
TY_INLINE Floats atMost(Floats bound, Floats x) { return _mm256_min_ps(bound, x); }
#endif

/// These touch at most `left` floats, which must not be negative. The other lanes read as zero.
TY_INLINE Floats load(const float* from, Size left) {
    return left >= lanes ? load(from) : loadFew(from, left);
}
TY_INLINE void store(float* to, Floats values, Size left) {
    if (left >= lanes)
        store(to, values);
    else
        storeFew(to, values, left);
}

/// `values`, with `filler` from lane `left` on.
TY_INLINE Floats keepFirst(Floats values, Size left, float filler) {
    if (left >= lanes)
        return values;
    return laneNumbers < static_cast<int>(left) ? values : splat(filler);
}

TY_INLINE Floats clamped(Floats x, float low, float high) {
    return atMost(splat(high), atLeast(splat(low), x));
}

/// Each lane trades places with the one whose number differs in this bit.
template <int Bit>
TY_INLINE Floats exchanged(Floats values) {
#ifdef __AVX512F__
    return _mm512_maskz_permutexvar_ps(0xffff, __builtin_bit_cast(__m512i, laneNumbers ^ Bit), values);
#else
    return _mm256_permutevar8x32_ps(values, __builtin_bit_cast(__m256i, laneNumbers ^ Bit));
#endif
}

/// Every lane gets all the lanes combined.
template <int Bit = lanes / 2, class Combine>
TY_INLINE Floats acrossLanes(Floats values, const Combine& combine) {
    if constexpr (Bit == 0)
        return values;
    else
        return acrossLanes<Bit / 2>(combine(values, exchanged<Bit>(values)), combine);
}

TY_INLINE Floats totalOf(Floats values) {
    return acrossLanes(values, [](Floats a, Floats b) { return a + b; });
}

/// Calls `use` with `value`, which is from 1 to Most, as a constant.
template <Size Most, class Use>
TY_INLINE void asConstant(Size value, const Use& use) {
    if constexpr (Most > 1) {
        if (value < Most)
            return asConstant<Most - 1>(value, use);
    }
    use(std::integral_constant<Size, Most>());
}

/// While it lives, numbers below 1e-38 count as zero. Multiplying them takes Intel's cores a hundred times
/// longer.
class FlushedDenormals {
public:
    FlushedDenormals() { _mm_setcsr(before_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
    FlushedDenormals(const FlushedDenormals&) = delete;
    FlushedDenormals& operator=(const FlushedDenormals&) = delete;
    ~FlushedDenormals() { _mm_setcsr(before_); }

private:
    unsigned before_ = _mm_getcsr();
};

void packStrip(Strided right, Size depth, Size columns, float* packed);
void multiply(const StripProduct& product);
void apply(const Stage& stage, Rows<const float> from, Rows<float> to, Size rows, Size columns);
void applyStages(const Epilogue& epilogue, Rows<float> values, Size rows, Size columns);
void copy(Strided from, Rows<float> to, Size rows, Size columns);
void convolveRow(const DepthwiseRow& row);
void transformInput(const WinogradTile& tile, const float* const* pixels);
void transformOutput(const WinogradTile& tile, Size height, Size width, Size pictureWidth, Rows<float> result,
                     const Epilogue& epilogue);
void softmax(Rows<float> values, Size rows, Size columns);
void normalise(const RowNorm& norm, const float* from, float* to, Size rows);
void sumRows(Rows<const float> from, Size rows, Size columns, float scale, float* sums);
void sumSquaredDistances(Rows<const float> from, Size rows, Size columns, const float* means, float* sums);
void standardise(Rows<const float> from, const float* means, const float* factors, Rows<float> to, Size rows,
                 Size columns, const Epilogue& epilogue);
void blend(const float* from, std::span<const Tap> taps, Size length, float* to);

} // namespace ty::kernels::TY_ISA
