#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

namespace ty::ops {
namespace {

/// The order in which a running total visits the elements of each line along its axis.
struct RunningOrder {
    AxisSplit split;
    bool isExclusive;
    bool isReversed;

    explicit RunningOrder(const NodeContext& context)
        : split(splitAtAxis(context.extents(0), resolveAxis(integerAt(context, 1), context.type(0).rank()))),
          isExclusive(context.flag("exclusive")),
          isReversed(context.flag("reverse")) {}

    template <class T, class Combine>
    void accumulate(const T* input, T* result, Total<T> start, Combine combine) const {
        for (std::int64_t line = 0; line < split.lineCount(); ++line) {
            Total<T> total = start;
            for (std::int64_t step = 0; step < split.length; ++step) {
                const std::int64_t at = split.offset(line, isReversed ? split.length - 1 - step : step);
                const Total<T> next = combine(total, wrapping(input[at]));
                result[at] = static_cast<T>(isExclusive ? total : next);
                total = next;
            }
        }
    }
};

template <class Combine>
Operator running(Operator definition, int start, Combine combine) {
    definition.category = Category::Reduce;
    definition.inputs = {{"X"}, settingPort("axis", integerScalar(-1))};
    definition.attributes = {
        flagAttribute("exclusive", "Exclusive", false, "Each result leaves out its own element."),
        flagAttribute("reverse", "Reverse", false, "Starts from the end.")};
    definition.infer = [](const NodeContext& context) {
        requireNumeric(context);
        resolveAxis(integerAt(context, 1), context.type(0).rank());
        return Types{context.type(0)};
    };
    definition.traits.mixesAlong = [](const NodeContext& context, int axis) {
        return axis == resolveAxis(integerAt(context, 1), context.type(0).rank());
    };
    definition.kernel = forNumbers([=]<class T>(T, const NodeContext& context) -> Kernel {
        return [=, order = RunningOrder(context)](const KernelBuffers& buffers) {
            order.accumulate(buffers.in<T>(0), buffers.out<T>(), start, combine);
        };
    });
    definition.flops = flopsPerInputElement(1);
    return definition;
}

/// The gradient of a cumulative sum is the cumulative sum of gradOutput in the opposite direction.
template <class T>
BackwardKernel runningSumBackward(const NodeContext& context) {
    RunningOrder order(context);
    order.isReversed = !order.isReversed;
    return [order](const BackwardBuffers& buffers) {
        order.accumulate(buffers.gradOutput<T>(), buffers.gradient<T>(), 0, std::plus());
    };
}

} // namespace

void addRunningTotals(Registry& registry) {
    registry.add(running({.type = "CumSum",
                          .title = "Running sum",
                          .namePrefix = "cumsum",
                          .help = "The sum of each element and those before it along an axis.",
                          .gradient = byKernel({}),
                          .backward = forFloats([]<class T>(T, const NodeContext& context) {
                              return runningSumBackward<T>(context);
                          })},
                         0, std::plus()));
    registry.add(running({.type = "CumProd",
                          .opsets = {.first = 26},
                          .title = "Running product",
                          .namePrefix = "cumprod",
                          .help = "The product of each element and those before it along an axis.",
                          .lacksGradient = true},
                         1, std::multiplies()));
}

} // namespace ty::ops
