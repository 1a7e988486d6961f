#include "engine/ops/common/elementwise.h"
#include "engine/ops/families.h"

#include <cmath>

namespace ty::ops {

void addActivations(Registry& registry) {
    registry.add(unary({.type = "Relu",
                        .traits = {.postOp = fixedPostOp({Operation::Clamp, 0, HUGE_VALF}),
                                   .int8 = Int8Rule::MergesIntoQuantiser},
                        .title = "ReLU",
                        .namePrefix = "relu",
                        .category = Category::Activate,
                        .aliases = {"rectifier"},
                        .help = "Replaces negative values with zero. Its gradient at zero is zero.",
                        // The gradient reads the output rather than the input, so fusion need not keep the
                        // input.
                        .gradient = byKernel({.output = true}),
                        .backward = forFloats([]<class T>(T, const NodeContext& context) -> BackwardKernel {
                            return
                                [count = elementCount(context.extents(0))](const BackwardBuffers& buffers) {
                                    std::transform(buffers.output<T>(), buffers.output<T>() + count,
                                                   buffers.gradOutput<T>(), buffers.gradient<T>(),
                                                   [](T y, T gradOutput) { return y > 0 ? gradOutput : 0; });
                                };
                        })},
                       requireNumeric, []<class T>(T x) { return std::max(x, T{}); }));
}

} // namespace ty::ops
