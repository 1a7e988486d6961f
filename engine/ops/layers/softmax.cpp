#include "engine/ops/common/softmax.h"
#include "engine/ops/common/floats.h"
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

/// `finish(x, total)` computes one output. `x` is the input minus its line's maximum, and `total` is the sum
/// of exp(x) over the line.
template <class Finish>
Kernel softmaxKernel(const NodeContext& context, Finish finish) {
    return onFloats(context.element(), [finish, split = softmaxSplit(context)](const FloatBuffers& buffers) {
        const FloatReader input = buffers.in(0);
        for (std::int64_t line = 0; line < split.lineCount(); ++line) {
            const std::int64_t start = split.offset(line, 0);
            const std::int64_t end = split.offset(line, split.length);
            double largest = -HUGE_VAL;
            for (std::int64_t at = start; at < end; at += split.inner)
                largest = std::max(largest, input[at]);
            double total = 0;
            for (std::int64_t at = start; at < end; at += split.inner)
                total += std::exp(input[at] - largest);
            for (std::int64_t at = start; at < end; at += split.inner)
                buffers.out().set(at, finish(input[at] - largest, total));
        }
    });
}

/// Computes g − p × Σg along each line, where p is the probability and g is the gradient of log(p).
BackwardKernel softmaxBackward(const NodeContext& context) {
    return backwardOnFloats(
        context.element(), [isLog = context.node().is("LogSoftmax"),
                            split = softmaxSplit(context)](const FloatBackwardBuffers& buffers) {
            const auto gradOutputOfLog = [&](std::int64_t at) {
                return buffers.gradOutput()[at] * (isLog ? 1 : buffers.output()[at]);
            };
            for (std::int64_t line = 0; line < split.lineCount(); ++line) {
                const std::int64_t start = split.offset(line, 0);
                const std::int64_t end = split.offset(line, split.length);
                double total = 0;
                for (std::int64_t at = start; at < end; at += split.inner)
                    total += gradOutputOfLog(at);
                for (std::int64_t at = start; at < end; at += split.inner)
                    buffers.gradient().set(
                        at, gradOutputOfLog(at) -
                                total * (isLog ? std::exp(buffers.output()[at]) : buffers.output()[at]));
            }
        });
}

Kernel hardmaxKernel(const NodeContext& context) {
    return onFloats(context.element(), [split = softmaxSplit(context)](const FloatBuffers& buffers) {
        for (std::int64_t line = 0; line < split.lineCount() && split.length > 0; ++line) {
            std::int64_t best = split.offset(line, 0);
            for (std::int64_t place = 0; place < split.length; ++place) {
                const std::int64_t at = split.offset(line, place);
                best = buffers.in(0)[at] > buffers.in(0)[best] ? at : best;
                buffers.out().set(at, 0);
            }
            buffers.out().set(best, 1);
        }
    });
}

Operator softmaxFamily(Operator definition) {
    definition.category = Category::Activate;
    definition.inputs = {{"X"}};
    definition.attributes = {{.name = "axis",
                              .label = "Axis",
                              .initial = std::int64_t{-1},
                              .help = "Counted from 0; -1 is the last."}};
    definition.infer = [](const NodeContext& context) {
        requireFloat(context);
        softmaxAxis(context);
        return Types{context.type(0)};
    };
    definition.traits.mixesAlong = [](const NodeContext& context, int axis) {
        return context.node().opset < singleAxisOpset ? axis >= softmaxAxis(context)
                                                      : axis == softmaxAxis(context);
    };
    definition.flops = flopsPerInputElement(4);
    definition.channels = [](ChannelLinks& links) {
        links.tieAxes(0, 0,
                      [&](int axis) { return !links.context().traits().mixesAlong(links.context(), axis); });
    };
    return definition;
}

} // namespace

AxisSplit softmaxSplit(const NodeContext& context) {
    const AxisSplit split = splitAtAxis(context.extents(0), softmaxAxis(context));
    return context.node().opset < singleAxisOpset ? AxisSplit{split.outer, split.length * split.inner, 1}
                                                  : split;
}

void addSoftmax(Registry& registry) {
    registry.add(softmaxFamily({
        .type = "Softmax",
        .traits = {.isSoftmax = true, .keepsRanking = true},
        .title = "Softmax",
        .namePrefix = "softmax",
        .aliases = {"probabilities"},
        .help = "Turns scores into probabilities that sum to one along an axis.",
        .kernel =
            [](const NodeContext& context) {
                return softmaxKernel(context, [](double x, double total) { return std::exp(x) / total; });
            },
        .gradient = byKernel({.output = true}),
        .backward = softmaxBackward,
    }));
    registry.add(softmaxFamily({
        .type = "LogSoftmax",
        .traits = {.isSoftmax = true, .keepsRanking = true},
        .title = "Log softmax",
        .namePrefix = "logsoftmax",
        .help = "The logarithm of a Softmax, without its underflow.",
        .kernel =
            [](const NodeContext& context) {
                return softmaxKernel(context, [](double x, double total) { return x - std::log(total); });
            },
        .gradient = byKernel({.output = true}),
        .backward = softmaxBackward,
        .stepKind = "softmax",
    }));
    registry.add(softmaxFamily({
        .type = "Hardmax",
        .title = "Hardmax",
        .namePrefix = "hardmax",
        .help = "1 at the first largest value along an axis, and 0 elsewhere. No gradient flows through it.",
        .kernel = hardmaxKernel,
    }));
}

} // namespace ty::ops
