#include "engine/ops/families.h"
#include "engine/ops/rules.h"

#include <cmath>

namespace ty::ops {
namespace {

template <class T>
Kernel localResponseKernel(const NodeContext& context) {
    const AxisSplit split = splitAtAxis(context.extents(0), 1);
    const std::int64_t size = context.integer("size");
    const double scale = context.real("alpha") / static_cast<double>(size);
    const double beta = context.real("beta");
    const double bias = context.real("bias");
    return [=](const KernelBuffers& buffers) {
        const T* input = buffers.in<T>(0);
        for (std::int64_t at = 0; at < split.outer * split.length * split.inner; ++at) {
            const std::int64_t channel = at / split.inner % split.length;
            // An even window has its extra channel after the centre.
            const std::int64_t last = std::min(size / 2, split.length - 1 - channel);
            double squares = 0;
            for (std::int64_t offset = -std::min((size - 1) / 2, channel); offset <= last; ++offset) {
                const double neighbour = input[at + offset * split.inner];
                squares += neighbour * neighbour;
            }
            buffers.out<T>()[at] = static_cast<T>(input[at] / std::pow(bias + scale * squares, beta));
        }
    };
}

} // namespace

void addLocalResponseNorm(Registry& registry) {
    registry.add({
        .type = "LRN",
        .title = "Local response norm",
        .namePrefix = "lrn",
        .category = Category::Normalise,
        .aliases = {"LocalResponseNorm", "SpatialCrossMapLRN"},
        .help = "Divides each value by (bias + alpha / size × the sum of squares over nearby channels) to "
                "the power beta.",
        .inputs = {{"X"}},
        .attributes = {{.name = "size",
                        .label = "Size",
                        .initial = std::int64_t{5},
                        .help = "How many channels each sum covers."},
                       realAttribute("alpha", "Alpha", 1e-4F, "Scales the sum of squares."),
                       realAttribute("beta", "Beta", 0.75F, "The exponent."),
                       realAttribute("bias", "Bias", 1, "Added to the scaled sum.")},
        .infer =
            [](const NodeContext& context) {
                requireFloat(context);
                requireChannels(context, 0);
                positive(context, "size");
                return Types{context.type(0)};
            },
        .kernel =
            [](const NodeContext& context) {
                return withFloatType(context.element(),
                                     [&]<class T>(T) { return localResponseKernel<T>(context); });
            },
        .flops =
            [](const NodeContext& context) {
                return flopsPerInputElement(2 * static_cast<double>(context.integer("size")) + 4)(context);
            },
    });
}

} // namespace ty::ops
