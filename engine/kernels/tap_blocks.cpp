#include "engine/kernels/tap_blocks.h"

#include <numeric>

namespace ty::kernels {
namespace {

constexpr Size mostListedTaps = 4096;

/// Tap k reaches the positions p for which p + pad − k × dilation is a multiple of the stride.
std::vector<TapBlocks::AxisPhase> phasesAlong(const SlidingAxis& axis, bool isTransposed) {
    if (!isTransposed)
        return {{axis}};
    const Size divisor = std::gcd(axis.stride, axis.dilation);
    const Size tapStep = axis.stride / divisor;
    std::vector<TapBlocks::AxisPhase> phases(axis.stride);
    for (Size remainder = 0; remainder < axis.stride; ++remainder) {
        TapBlocks::AxisPhase& phase = phases[remainder];
        phase.tapStep = tapStep;
        phase.firstResult = ((remainder - axis.pad) % axis.stride + axis.stride) % axis.stride;
        phase.axis = {.input = axis.input,
                      .output = partsOf(axis.output - phase.firstResult, axis.stride),
                      .kernel = 0,
                      .dilation = -axis.dilation / divisor};
    }
    for (Size tap = 0; tap < std::min(axis.kernel, tapStep); ++tap) {
        TapBlocks::AxisPhase& phase = phases[tap * axis.dilation % axis.stride];
        phase.firstTap = tap;
        phase.axis.kernel = partsOf(axis.kernel - tap, tapStep);
        phase.axis.pad = (tap * axis.dilation - phase.firstResult - axis.pad) / axis.stride;
    }
    return phases;
}

/// Results that follow each other in a row of a picture.
struct Stretch {
    Size y;
    Size x;
    Size length;
};

void listStretch(const TapBlocks::Phase& phase, const Stretch& stretch, Rows<const float> picture,
                 const float* padding, Rows<const float*> list) {
    const SlidingAxis& down = phase.down.axis;
    const SlidingAxis& across = phase.across.axis;
    for (Size row = 0; row < down.kernel; ++row) {
        const Size y = stretch.y * down.stride - down.pad + row * down.dilation;
        const Size width = y >= 0 && y < down.input ? across.input : 0;
        for (Size column = 0; column < across.kernel; ++column) {
            const float** sources = list.at(row * across.kernel + column);
            Size x = stretch.x * across.stride - across.pad + column * across.dilation;
            for (Size at = 0; at < stretch.length; ++at, x += across.stride)
                sources[at] = x >= 0 && x < width ? picture.at(y * width + x) : padding;
        }
    }
}

} // namespace

bool TapBlocks::suits(const TapWindow& window) {
    const auto isFew = [](Size down, Size across) { return down <= mostListedTaps / across; };
    const auto& [pictures, channels, down, across] = window.sizes;
    return isFew(down.kernel, across.kernel) && (!window.isTransposed || isFew(down.stride, across.stride));
}

TapBlocks::TapBlocks(const TapWindow& window, int threads, Size tasksEach)
    : window_(window), threads_(threads), runLength_(window.sizes.outputPixels()) {
    const auto& [pictures, channels, down, across] = window.sizes;
    const std::vector<AxisPhase> phasesAcross = phasesAlong(across, window.isTransposed);
    for (Size taps = 0; const AxisPhase& phaseDown : phasesAlong(down, window.isTransposed)) {
        for (const AxisPhase& phaseAcross : phasesAcross) {
            phases_.push_back({phaseDown, phaseAcross, taps});
            taps += phases_.back().taps();
        }
    }
    if (phases_.size() > 1) {
        runs_ = pictures * partsOf(down.output, down.stride);
        runLength_ = partsOf(across.output, across.stride);
    }

    // A block is tall enough to be worth fetching the weights for, and its list stays in the cache.
    const Size tiles = partsOf(runLength_, tileHeight);
    parts_ = partsOf(tiles, std::clamp<Size>(mostListedTaps / window.sizes.taps(), 1, 24));
    // Make enough tasks to balance the threads, if there are enough results.
    const Size tasksOfPart = runs_ * std::ssize(phases_) * tasksEach;
    if (threads > 1 && tasksOfPart * parts_ < 16 * threads && tasksOfPart % threads != 0)
        parts_ = std::max(parts_, std::min(roundedUp(parts_, threads), tiles / 2));
    height_ = partsOf(tiles, parts_) * tileHeight;
}

Size TapBlocks::placeOf(const Phase& phase, Size tap) const {
    const Size width = phase.across.axis.kernel;
    return (phase.down.firstTap + tap / width * phase.down.tapStep) * window_.sizes.across.kernel +
           phase.across.firstTap + tap % width * phase.across.tapStep;
}

void TapBlocks::fillPadding(float value, float* scratch) const { std::fill_n(scratch, paddingSize(), value); }

TapBlocks::Block TapBlocks::list(Size index, const float* input, float* scratch, int thread) const {
    const auto& [pictures, channels, down, across] = window_.sizes;
    const Size phases = std::ssize(phases_);
    const Phase& phase = phases_[index % phases];
    const Size part = index / phases % parts_;
    const Size run = index / phases / parts_;
    const Size tiles = partsOf(runLength_, tileHeight);
    const Size first = startOfPart(part, parts_, tiles) * tileHeight;
    Size end = std::min(startOfPart(part + 1, parts_, tiles) * tileHeight, runLength_);

    // Rows count through all pictures. A phase may lack the last row and column of the largest one.
    const Size height = phases > 1 ? runs_ / pictures : down.output;
    const Size width = phases > 1 ? runLength_ : across.output;
    Size firstResult = first;
    if (phases > 1) {
        end = run % height < phase.down.axis.output ? std::min(end, phase.across.axis.output) : 0;
        const Size y = run / height * down.output + run % height * down.stride + phase.down.firstResult;
        firstResult = y * across.output + first * across.stride + phase.across.firstResult;
    }

    const Rows<const float*> list{
        reinterpret_cast<const float**>(scratch + paddingSize() + thread * listSize()), height_};
    const Rows<const float> pixels{input, window_.inputStride};
    for (Size at = first; at < end;) {
        const Size row = run + at / width;
        const Stretch stretch{row % height, at % width, std::min(end - at, width - at % width)};
        listStretch(phase, stretch, pixels.from(row / height * down.input * across.input), scratch,
                    list.from(0, at - first));
        at += stretch.length;
    }
    return {&phase, firstResult, {list.readOnly(), phase.taps(), std::max<Size>(end - first, 0), scratch}};
}

} // namespace ty::kernels
