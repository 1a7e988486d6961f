// Internal operators that appear only in a training step. The executor itself runs those without a kernel.

#include "engine/ops/common/floats.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"
#include "engine/target/cpu_clones.h"

#include <numeric>

namespace ty::ops {
namespace {

TY_FOR_EACH_CPU double sumOfSquares(const float* values, std::int64_t count) {
    double total = 0;
#pragma omp simd simdlen(32) reduction(+ : total)
    for (std::int64_t at = 0; at < count; ++at)
        total += double{values[at]} * values[at];
    return total;
}

Kernel squaredNormKernel(const NodeContext& context) {
    return [count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
        const auto sums = measuresOfParts(count, [&](std::int64_t start, std::int64_t length) {
            return sumOfSquares(buffers.in<float>(0) + start, length);
        });
        *buffers.out<double>() = std::accumulate(sums.begin(), sums.end(), 0.0);
    };
}

} // namespace

void addUpdateSteps(Registry& registry) {
    // Gives training's own mutable copy of the bound weight. It is not a constant, so it is neither
    // constant-folded nor pre-packed.
    registry.add({.type = "Variable",
                  .domain = std::string(ownDomain),
                  .inputs = {{"weight"}},
                  .infer = [](const NodeContext& context) { return Types{context.type(0)}; },
                  .isInternal = true});
    registry.add({.type = "SquaredNorm",
                  .domain = std::string(ownDomain),
                  .inputs = {{"gradient"}},
                  .infer = [](const NodeContext&) { return Types{{ElementType::F64}}; },
                  .kernel = squaredNormKernel,
                  .flops = flopsPerInputElement(2),
                  .stepKind = "gradient_norm",
                  .isInternal = true});
    registry.add({.type = "UpdateWeight",
                  .domain = std::string(ownDomain),
                  .inputs = {{"weight"}, {"gradient"}, {"squared norm of all"}, {"loss"}, {"squared norm"}},
                  .outputs = {},
                  .infer = [](const NodeContext&) { return Types(); },
                  .stepKind = "update",
                  .isInternal = true});
}

} // namespace ty::ops
