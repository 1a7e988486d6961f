// FakeQuantize, which stands for a QuantizeLinear and its DequantizeLinear in a training step.

#include "engine/ops/common/floats.h"
#include "engine/ops/common/quantisation.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"
#include "engine/target/cpu_clones.h"

namespace ty::ops {
namespace {

/// The scales and zero points of consecutive values. A `stride` of 0 gives all of them the first.
struct CodeGrid {
    const float* scales;
    const float* zeros;
    std::int64_t stride;
    float least;
    float most;
};

template <std::int64_t Stride>
inline void roundToCodes(const CodeGrid grid, const float* values, std::int64_t count, float* result) {
#pragma omp simd
    for (std::int64_t at = 0; at < count; ++at) {
        const float scale = grid.scales[at * Stride];
        const float low = grid.least - grid.zeros[at * Stride];
        const float high = grid.most - grid.zeros[at * Stride];
        const float steps = values[at] / scale;
        const float atLeast = steps < low ? low : steps;
        result[at] = roundedToEven(atLeast > high ? high : atLeast) * scale;
    }
}

template <std::int64_t Stride>
inline void passInsideCodes(const CodeGrid grid, const float* values, const float* gradOutput,
                            std::int64_t count, float* gradient) {
    const float middle = (grid.least + grid.most) / 2;
    const float reach = (grid.most - grid.least + 1) / 2;
#pragma omp simd
    for (std::int64_t at = 0; at < count; ++at) {
        const float code = values[at] / grid.scales[at * Stride] + grid.zeros[at * Stride];
        const float passed = gradOutput[at];
        gradient[at] = std::abs(code - middle) <= reach ? passed : 0;
    }
}

TY_FOR_EACH_CPU void fakeQuantiseRun(const CodeGrid& grid, const float* values, std::int64_t count,
                                     float* result) {
    grid.stride == 0 ? roundToCodes<0>(grid, values, count, result)
                     : roundToCodes<1>(grid, values, count, result);
}

TY_FOR_EACH_CPU void straightThroughRun(const CodeGrid& grid, const float* values, const float* gradOutput,
                                        std::int64_t count, float* gradient) {
    grid.stride == 0 ? passInsideCodes<0>(grid, values, gradOutput, count, gradient)
                     : passInsideCodes<1>(grid, values, gradOutput, count, gradient);
}

/// Divides a tensor into runs that one CodeGrid describes.
class GridWalk {
public:
    explicit GridWalk(const NodeContext& context)
        : count_(elementCount(context.extents(0))),
          split_(elementCount(context.extents(1)) == 1 ? AxisSplit{1, 1, count_}
                                                       : splitAtAxis(context.extents(0), axisOf(context))),
          least_(context.real("least")),
          most_(context.real("most")) {}

    /// Calls `visit(grid, start, count)` on several threads.
    template <class Visit>
    void run(const float* scales, const float* zeros, const Visit& visit) const {
        const bool isLastAxis = split_.inner == 1;
        const std::int64_t period = isLastAxis ? split_.length : split_.inner;
        forEachRun(count_, [&](std::int64_t first, std::int64_t length) {
            for (std::int64_t start = first, end = 0; start < first + length; start = end) {
                end = std::min(first + length, (start / period + 1) * period);
                const std::int64_t place = start / split_.inner % split_.length;
                visit(CodeGrid{scales + place, zeros + place, isLastAxis ? 1 : 0, least_, most_}, start,
                      end - start);
            }
        });
    }

private:
    std::int64_t count_;
    AxisSplit split_;
    float least_;
    float most_;
};

Kernel fakeQuantiseKernel(const NodeContext& context) {
    return [walk = GridWalk(context)](const KernelBuffers& buffers) {
        walk.run(buffers.in<float>(1), buffers.in<float>(2),
                 [&](const CodeGrid& grid, std::int64_t start, std::int64_t count) {
                     fakeQuantiseRun(grid, buffers.in<float>(0) + start, count, buffers.out<float>() + start);
                 });
    };
}

BackwardKernel straightThroughKernel(const NodeContext& context) {
    return [walk = GridWalk(context)](const BackwardBuffers& buffers) {
        walk.run(buffers.in<float>(1), buffers.in<float>(2),
                 [&](const CodeGrid& grid, std::int64_t start, std::int64_t count) {
                     straightThroughRun(grid, buffers.in<float>(0) + start,
                                        buffers.gradOutput<float>() + start, count,
                                        buffers.gradient<float>() + start);
                 });
    };
}

Types inferFakeQuantised(const NodeContext& context) {
    if (context.element() != ElementType::F32)
        failAt(0, "it quantises f32, not {}", nameOf(context.element()));
    if (product(context.shape(1)) != Dim(1))
        requireShape(context, 1, {context.shape(0)[axisOf(context)]});
    if (product(context.shape(2)) != product(context.shape(1)))
        failAt(2, "it needs a zero point for each scale");
    return {context.type(0)};
}

} // namespace

void addFakeQuantisation(Registry& registry) {
    // Rounds each value to what the nearest code from `least` to `most` stands for. All inputs are f32. The
    // gradient passes straight through, and is zero where the codes saturate.
    registry.add({.type = "FakeQuantize",
                  .domain = std::string(ownDomain),
                  .inputs = {{"X"}, {"scale"}, {"zero"}},
                  .attributes = {axisAttribute(1), realAttribute("least", "", 0, {}),
                                 realAttribute("most", "", 255, {})},
                  .infer = inferFakeQuantised,
                  .kernel = fakeQuantiseKernel,
                  .flops = flopsPerInputElement(4),
                  .gradient = byKernel({.inputs = {0, 1, 2}}),
                  .backward = straightThroughKernel,
                  .stepKind = "quantization",
                  .isInternal = true});
}

} // namespace ty::ops
