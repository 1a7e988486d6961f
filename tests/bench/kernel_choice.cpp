// Times every kernel that a 3×3 convolution may get, and sets the cost model's choice against the quickest.

#include "engine/backends/cpu/device.h"
#include "engine/core/aligned_bytes.h"
#include "engine/core/error.h"
#include "engine/core/stopwatch.h"
#include "engine/kernels/direct_convolution.h"
#include "engine/kernels/winograd.h"
#include "tests/bench/window_bench.h"

#include <cmath>
#include <format>
#include <functional>
#include <iostream>
#include <map>

namespace ty::bench {
namespace {

using kernels::Size;

/// As in a whole model, a layer finds its weights in none of the caches, so it goes round copies of them.
constexpr Size floatsOfAllCopies = 16 << 20;

class Ones {
public:
    explicit Ones(Size count) : bytes_(count * sizeof(float)) { std::fill_n(data(), count, 1.0F); }
    float* data() { return reinterpret_cast<float*>(bytes_.data()); }

private:
    AlignedBytes bytes_;
};

struct Candidate {
    Size packedSize = 0;
    Size scratchSize = 0;
    std::function<void(const float* input, const float* packed, float* result, float* scratch)> run;
};

/// By the side of Winograd's tile. The direct kernel's is 1.
std::map<Size, Candidate> candidatesFor(const kernels::Processor& processor,
                                        const kernels::PictureWindow& window) {
    const Size channels = window.channels;
    const kernels::DirectConvolution direct(processor, {window, channels}, channels, 1);
    std::map<Size, Candidate> candidates;
    candidates[1] = {direct.packedSize(), direct.scratchSize(),
                     [=](const float* input, const float* packed, float* result, float* scratch) {
                         direct(input, packed, {result, channels}, {}, scratch);
                     }};
    for (const Size side : {2, 4}) {
        const kernels::WinogradConvolution kernel(processor, {window, side}, channels);
        candidates[side] = {kernel.packedSize(), kernel.scratchSize(),
                            [=](const float* input, const float* packed, float* result, float* scratch) {
                                kernel({input, channels}, packed, {result, channels}, {}, scratch);
                            }};
    }
    return candidates;
}

/// The chosen kernel's time over the quickest one's.
double lossOfChoice(const kernels::Processor& processor, const kernels::PictureWindow& window,
                    Ones& weights) {
    constexpr int rounds = 15;
    const std::map<Size, Candidate> candidates = candidatesFor(processor, window);
    Ones input(window.outputPixels() * window.channels);
    Ones result(window.outputPixels() * window.channels);
    Size scratchSize = 0;
    for (const auto& [side, candidate] : candidates)
        scratchSize = std::max(scratchSize, candidate.scratchSize);
    Ones scratch(scratchSize);

    std::map<Size, std::vector<double>> timesUs;
    for (Size round = 0, next = 0; round < rounds; ++round) {
        for (const auto& [side, candidate] : candidates) {
            next = next + candidate.packedSize > floatsOfAllCopies ? 0 : next;
            const Stopwatch clock;
            candidate.run(input.data(), weights.data() + next, result.data(), scratch.data());
            timesUs[side].push_back(static_cast<double>(clock.elapsedNs()) / 1e3);
            next += candidate.packedSize;
        }
    }
    const auto tiling = kernels::WinogradConvolution::bestTiling(window, window.channels, false);
    const Size chosen = tiling ? tiling->side : 1;
    double quickest = INFINITY;
    std::cout << std::format("{:>6}{:>6}{:>9}", window.pictures, window.down.input, window.channels);
    for (const auto& [side, times] : timesUs) {
        quickest = std::min(quickest, quantileOf(times, 0.5));
        std::cout << std::format("{:>9.0f}{}", quantileOf(times, 0.5), side == chosen ? '*' : ' ');
    }
    const double loss = quantileOf(timesUs[chosen], 0.5) / quickest;
    std::cout << std::format("{:>7.2f}\n", loss);
    return loss;
}

} // namespace

bool measureKernelChoice() {
    const kernels::Processor processor{kernels::kernelTable(cpu::vectorLanes()), teamSize()};
    if (!processor.table)
        fail("this CPU has no AVX2");
    constexpr Size mostFloats = 2 << 20;
    Ones weights(floatsOfAllCopies);
    std::cout << " batch  side channels   direct       2×2       4×4    loss   (µs; * is chosen)\n";
    std::vector<double> losses;
    for (const Size pictures : {1, 16}) {
        for (const Size side : {4, 7, 14, 28, 56}) {
            for (Size channels = 16; channels <= 512 && pictures * side * side * channels <= mostFloats;
                 channels *= 2) {
                const kernels::SlidingAxis axis{side, side, 3, 1, 1};
                losses.push_back(lossOfChoice(processor, {pictures, channels, axis, axis}, weights));
            }
        }
    }
    double sumOfLogs = 0;
    for (const double loss : losses)
        sumOfLogs += std::log(loss);
    const double mean = std::exp(sumOfLogs / static_cast<double>(losses.size()));
    return judge(
        mean <= 1.05,
        std::format("on {} layers the choice takes {:.2f} of the quickest kernel's time, and {:.2f} at "
                    "worst; target 1.05 on average",
                    losses.size(), mean, std::ranges::max(losses)));
}

} // namespace ty::bench
