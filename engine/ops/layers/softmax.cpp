#include "engine/ops/softmax.h"

#include "engine/ops/families.h"

#include <cmath>

namespace ty::ops {
namespace {

/// Before this opset, Softmax covered every axis from `axis` on, and `axis` defaulted to 1.
constexpr int singleAxisOpset = 13;

int softmaxAxis(const NodeContext& context) {
    const auto* stated = context.find<std::int64_t>("axis");
    const int fallback = context.node().opset < singleAxisOpset ? 1 : -1;
    return resolveAxis(stated ? *stated : fallback, context.type(0).rank());
}

template <class T>
Kernel softmaxKernel(const NodeContext& context) {
    return [split = softmaxSplit(context)](const KernelBuffers& buffers) {
        const std::int64_t end = split.length * split.inner;
        for (std::int64_t line = 0; line < split.outer * split.inner; ++line) {
            const std::int64_t start = line / split.inner * end + line % split.inner;
            const T* input = buffers.in<T>(0) + start;
            double largest = -HUGE_VAL;
            for (std::int64_t at = 0; at < end; at += split.inner)
                largest = std::max<double>(largest, input[at]);
            double total = 0;
            for (std::int64_t at = 0; at < end; at += split.inner)
                total += std::exp(input[at] - largest);
            for (std::int64_t at = 0; at < end; at += split.inner)
                buffers.out<T>()[start + at] = static_cast<T>(std::exp(input[at] - largest) / total);
        }
    };
}

template <class T>
BackwardKernel softmaxBackward(const NodeContext& context) {
    return [split = softmaxSplit(context)](const BackwardBuffers& buffers) {
        const std::int64_t end = split.length * split.inner;
        for (std::int64_t line = 0; line < split.outer * split.inner; ++line) {
            const std::int64_t start = line / split.inner * end + line % split.inner;
            const T* output = buffers.output<T>() + start;
            const T* delta = buffers.delta<T>() + start;
            double expected = 0;
            for (std::int64_t at = 0; at < end; at += split.inner)
                expected += double{output[at]} * delta[at];
            for (std::int64_t at = 0; at < end; at += split.inner)
                buffers.gradient<T>()[start + at] = static_cast<T>(output[at] * (delta[at] - expected));
        }
    };
}

} // namespace

AxisSplit softmaxSplit(const NodeContext& context) {
    const AxisSplit split = splitAtAxis(context.extents(0), softmaxAxis(context));
    return context.node().opset < singleAxisOpset ? AxisSplit{split.outer, split.length * split.inner, 1}
                                                  : split;
}

void addSoftmax(Registry& registry) {
    registry.add({
        .type = "Softmax",
        .title = "Softmax",
        .namePrefix = "softmax",
        .category = Category::Activate,
        .aliases = {"probabilities"},
        .help = "Turns scores into probabilities that sum to one along an axis.",
        .inputs = {{"X"}},
        .attributes = {{.name = "axis",
                        .label = "Axis",
                        .initial = std::int64_t{-1},
                        .help = "Counted from 0; -1 is the last."}},
        .infer =
            [](const NodeContext& context) {
                requireFloat(context);
                softmaxAxis(context);
                return Types{context.type(0)};
            },
        .kernel = forFloats([]<class T>(T, const NodeContext& context) { return softmaxKernel<T>(context); }),
        .flops = flopsPerInputElement(4),
        .gradient = byKernel({.output = true}),
        .backward =
            forFloats([]<class T>(T, const NodeContext& context) { return softmaxBackward<T>(context); }),
    });
}

} // namespace ty::ops
