#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <numeric>

namespace ty::ops {
namespace {

constexpr int countAsInputOpset = 10;

std::int64_t topCount(const NodeContext& context) {
    return checkedSize(context.node().opset < countAsInputOpset ? static_cast<double>(context.integer("k"))
                                                                : numberAt(context, 1));
}

Types inferTop(const NodeContext& context) {
    requireNumeric(context);
    Shape shape = context.shape(0);
    Dim& length = shape[axisOf(context)];
    requireSingle(context, 1);
    const Dim count = context.has(1) && !context.constant(1) ? context.elements(1)[0] : topCount(context);
    if (length.isKnown() && count.size() > length.size())
        fail("it cannot take {} from an axis of {}", count.size(), length.size());
    length = count;
    return {{context.element(), shape}, {ElementType::I64, shape}};
}

class Ranking {
public:
    explicit Ranking(const NodeContext& context)
        : element_(context.element()),
          from_(splitAtAxis(context.extents(0), axisOf(context))),
          to_(splitAtAxis(context.outputExtents(), axisOf(context))),
          takesLargest_(context.flag("largest")),
          order_(from_.length) {}

    /// Calls `visit(inputOffset, resultOffset, index)` for each element that is taken.
    template <class Visit>
    void run(const std::byte* input, const Visit& visit) {
        for (std::int64_t line = 0; line < from_.lineCount(); ++line) {
            rank(input, line);
            for (std::int64_t place = 0; place < to_.length; ++place)
                visit(from_.offset(line, order_[place]), to_.offset(line, place), order_[place]);
        }
    }

private:
    void rank(const std::byte* input, std::int64_t line) {
        std::iota(order_.begin(), order_.end(), 0);
        std::ranges::partial_sort(order_, order_.begin() + to_.length,
                                  [&, start = from_.offset(line, 0)](std::int64_t a, std::int64_t b) {
                                      const auto order = compareElements(
                                          element_, input, start + a * from_.inner, start + b * from_.inner);
                                      return order == 0 ? a < b : (order > 0) == takesLargest_;
                                  });
    }

    ElementType element_;
    AxisSplit from_;
    AxisSplit to_;
    bool takesLargest_;
    Integers order_;
};

Kernel topKernel(const NodeContext& context) {
    return [ranking = Ranking(context),
            size = bytesOf(context.element())](const KernelBuffers& buffers) mutable {
        ranking.run(buffers.inputs[0], [&](std::int64_t from, std::int64_t to, std::int64_t index) {
            std::copy_n(buffers.inputs[0] + from * size, size, buffers.outputs[0] + to * size);
            buffers.out<std::int64_t>(1)[to] = index;
        });
    };
}

BackwardKernel topBackward(const NodeContext& context) {
    return backwardOnFloats(
        context.element(), [ranking = Ranking(context)](const FloatBackwardBuffers& buffers) mutable {
            ranking.run(buffers.raw.inputs[0], [&](std::int64_t from, std::int64_t to, std::int64_t) {
                buffers.gradient().set(from, buffers.gradOutput()[to]);
            });
        });
}

} // namespace

void addTopK(Registry& registry) {
    registry.add({
        .type = "TopK",
        .title = "Top k",
        .namePrefix = "top",
        .category = Category::Select,
        .aliases = {"sort", "argsort"},
        .help = "The k largest or smallest values along an axis, in order, and their indices. Of equal "
                "values the first comes first, and NaN counts as largest.",
        .inputs = {{"X"},
                   portFrom(countAsInputOpset,
                            takingExpressions(settingPort("k", Tensor::fromIntegers({1}))))},
        .outputs = {{"values"}, {"indices", false, true}},
        .attributes = {axisAttribute(-1),
                       {.name = "k",
                        .label = "Count",
                        .opsets = {.last = countAsInputOpset - 1},
                        .help = "As the input of that name."},
                       flagAttribute("largest", "Largest", true, "If off, it takes the smallest."),
                       flagAttribute("sorted", "", true, "Unused, since they are always sorted.")},
        .infer = inferTop,
        .kernel = topKernel,
        .gradient = byKernel({.inputs = {0}}),
        .backward = topBackward,
    });
}

} // namespace ty::ops
