#include "engine/core/strided_walk.h"
#include "engine/ops/families.h"
#include "engine/ops/rules.h"

#include <cmath>

namespace ty::ops {
namespace {

/// From this opset on, the axes are an input rather than an attribute.
constexpr int reducedAxesInputOpset = 18;

template <class T>
struct Maximum {
    T best = std::numeric_limits<T>::has_infinity ? -std::numeric_limits<T>::infinity()
                                                  : std::numeric_limits<T>::lowest();
    void add(T value) { best = value > best || std::isnan(value) ? value : best; }
    T result() const { return best; }
};

template <class T>
struct Mean {
    double sum = 0;
    double count = 0;
    void add(T value) {
        sum += value;
        ++count;
    }
    T result() const { return static_cast<T>(sum / count); }
};

std::set<int> reducedAxes(const NodeContext& context) {
    std::set<int> axes = chosenAxes(context);
    if (axes.empty() && !context.flag("noop_with_empty_axes")) {
        for (int axis = 0; axis < context.type(0).rank(); ++axis)
            axes.insert(axis);
    }
    return axes;
}

Types inferReduction(const NodeContext& context) {
    const std::set<int> axes = reducedAxes(context);
    Shape shape;
    for (int axis = 0; axis < context.type(0).rank(); ++axis) {
        if (!axes.contains(axis))
            shape.push_back(context.shape(0)[axis]);
        else if (context.flag("keepdims"))
            shape.emplace_back(1);
    }
    return {{context.element(), shape}};
}

template <template <class> class Accumulator, class T>
Kernel reductionKernel(const NodeContext& context) {
    Extents kept = context.extents(0);
    Extents reduced(kept.size(), 1);
    for (const int axis : reducedAxes(context))
        std::swap(kept[axis], reduced[axis]);
    const Extents strides = rowMajorStrides(context.extents(0));
    return [outer = StridedWalk<1>(kept, {strides}),
            inner = StridedWalk<1>(reduced, {strides})](const KernelBuffers& buffers) {
        T* result = buffers.out<T>();
        outer.run([&](const auto& start) {
            const T* input = buffers.in<T>(0) + start[0];
            Accumulator<T> accumulator;
            inner.run([&](const auto& at) { accumulator.add(input[at[0]]); });
            *result++ = accumulator.result();
        });
    };
}

Operator reduction(Operator definition) {
    const OpsetRange later{.first = reducedAxesInputOpset};
    definition.inputs = {{"X"},
                         {.name = "axes", .kind = PortKind::Setting, .optional = true, .opsets = later}};
    definition.attributes = {
        {.name = "axes",
         .label = "Axes",
         .kind = AttributeKind::IntegerList,
         .opsets = {.last = later.first - 1},
         .help = "All, if empty."},
        flagAttribute("keepdims", "Keep axes", true, "Reduced axes stay, with size 1."),
        inOpsets(later, flagAttribute("noop_with_empty_axes", "", false, "No axes means none, not all.")),
    };
    definition.flops = flopsPerInputElement(1);
    return definition;
}

} // namespace

void addReductions(Registry& registry) {
    registry.add(reduction({
        .type = "ReduceMax",
        .title = "Reduce max",
        .namePrefix = "max",
        .category = Category::Control,
        .aliases = {"amax", "maximum", "any", "confidence"},
        .help = "The largest value along the given axes, or of the whole tensor when none is given.",
        .infer =
            [](const NodeContext& context) {
                if (context.element() != ElementType::Bool)
                    requireNumeric(context);
                return inferReduction(context);
            },
        .kernel =
            [](const NodeContext& context) {
                return withNativeType(context.element(),
                                      [&]<class T>(T) { return reductionKernel<Maximum, T>(context); });
            },
    }));
    registry.add(reduction({
        .type = "ReduceMean",
        .title = "Reduce mean",
        .namePrefix = "mean",
        .category = Category::Pool,
        .aliases = {"average"},
        .help = "The mean along the given axes, or of the whole tensor when none is given.",
        .infer =
            [](const NodeContext& context) {
                requireFloat(context);
                return inferReduction(context);
            },
        .kernel =
            [](const NodeContext& context) {
                return withFloatType(context.element(),
                                     [&]<class T>(T) { return reductionKernel<Mean, T>(context); });
            },
    }));
}

} // namespace ty::ops
