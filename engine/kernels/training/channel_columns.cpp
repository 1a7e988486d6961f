#include "engine/kernels/training/channel_columns.h"

#include "engine/kernels/parallel.h"
#include "engine/target/cpu_clones.h"

#include <numeric>

namespace ty::kernels {
namespace {

constexpr Size leastLineWidth = 256;

/// Sums of floats pass into doubles after this many lines, before rounding can build up.
constexpr Size linesInFloats = 32;

TY_FOR_EACH_CPU void sumLines(const float* a, const float* b, Size count, Size width, const float* centreOfA,
                              const float* centreOfB, float* partial, double* totals) {
    for (Size block = 0; block < count; block += linesInFloats * width) {
        std::fill_n(partial, 2 * width, 0);
        for (Size start = block; start < std::min(block + linesInFloats * width, count); start += width) {
            const Size length = std::min(width, count - start);
#pragma omp simd
            for (Size at = 0; at < length; ++at) {
                const float centred = a[start + at] - centreOfA[at];
                partial[at] += centred;
                partial[width + at] += centred * (b[start + at] - centreOfB[at]);
            }
        }
#pragma omp simd
        for (Size at = 0; at < 2 * width; ++at)
            totals[at] += partial[at];
    }
}

TY_FOR_EACH_CPU void combineLines(const float* a, const float* b, Size count, Size width,
                                  std::array<const float*, 4> terms, float* result) {
    const float* factorOfA = terms[0];
    const float* centreOfB = terms[1];
    const float* factorOfB = terms[2];
    const float* shift = terms[3];
    for (Size start = 0; start < count; start += width) {
        const Size length = std::min(width, count - start);
#pragma omp simd
        for (Size at = 0; at < length; ++at)
            result[start + at] =
                a[start + at] * factorOfA[at] + (b[start + at] - centreOfB[at]) * factorOfB[at] + shift[at];
    }
}

/// Whole rows, and whole vectors.
Size lineWidthFor(Size channels) {
    const Size unit = std::lcm(channels, Size{bufferAlignment / sizeof(float)});
    return (leastLineWidth + unit - 1) / unit * unit;
}

} // namespace

ChannelColumns::ChannelColumns(std::int64_t elements, std::int64_t channels, int threads)
    : elements_(elements),
      width_(lineWidthFor(channels)),
      threads_(threads),
      terms_(channels),
      repeated_(4 * width_ * sizeof(float)),
      partialSums_(2 * width_ * threads * sizeof(float)),
      totals_(2 * width_ * threads) {}

const float* ChannelColumns::repeat(float Terms::* term, int slot) {
    float* line = reinterpret_cast<float*>(repeated_.data()) + slot * width_;
    for (Size start = 0; start < width_; start += std::ssize(terms_))
        std::ranges::transform(terms_, line + start, term);
    return line;
}

template <class Work>
void ChannelColumns::forEachPart(const Work& work) const {
    const Size lines = (elements_ + width_ - 1) / width_;
    forEachTask(threads_, threads_, [&](Size part, int) {
        const Size first = startOfPart(part, threads_, lines) * width_;
        work(part, first, std::min(startOfPart(part + 1, threads_, lines) * width_, elements_) - first);
    });
}

void ChannelColumns::sum(const float* a, const float* b, double* sums) {
    const float* centreOfA = repeat(&Terms::centreOfA, 0);
    const float* centreOfB = repeat(&Terms::centreOfB, 1);
    std::ranges::fill(totals_, 0);
    forEachPart([&](Size part, Size first, Size count) {
        sumLines(a + first, b + first, count, width_, centreOfA, centreOfB,
                 reinterpret_cast<float*>(partialSums_.data()) + 2 * width_ * part,
                 &totals_[2 * width_ * part]);
    });
    const Size channels = std::ssize(terms_);
    std::fill_n(sums, 2 * channels, 0);
    for (Size start = 0; start < std::ssize(totals_); start += channels) {
        double* row = sums + start / width_ % 2 * channels;
        std::transform(row, row + channels, &totals_[start], row, std::plus());
    }
}

void ChannelColumns::combine(const float* a, const float* b, float* result) {
    const std::array terms{repeat(&Terms::factorOfA, 0), repeat(&Terms::centreOfB, 1),
                           repeat(&Terms::factorOfB, 2), repeat(&Terms::shift, 3)};
    forEachPart([&](Size, Size first, Size count) {
        combineLines(a + first, b + first, count, width_, terms, result + first);
    });
}

} // namespace ty::kernels
