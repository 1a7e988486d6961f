#include "engine/core/strided_walk.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <cmath>
#include <numbers>

namespace ty::ops {
namespace {

template <class T, bool IsMaximum>
struct Extreme {
    using Limits = std::numeric_limits<T>;
    static constexpr T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
    static constexpr T lowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();

    T best = IsMaximum ? lowest : highest;
    void add(T value) {
        best = (IsMaximum ? value > best : value < best) || std::isnan(value) ? value : best;
    }
    T result() const { return best; }
};

template <class T>
struct Summed {
    Total<T> sum = 0;
    void add(T value) { sum += wrapping(value); }
    T result() const { return static_cast<T>(sum); }
};

template <class T>
struct Multiplied {
    Total<T> total = 1;
    void add(T value) { total *= wrapping(value); }
    T result() const { return static_cast<T>(total); }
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

/// ReduceMin on bools. It needs its own accumulator because an empty reduction must give 1, not 255.
struct AllTrue {
    bool holds = true;
    void add(std::uint8_t value) { holds = holds && value != 0; }
    std::uint8_t result() const { return holds ? 1 : 0; }
};

TensorType reducedType(const NodeContext& context, const std::set<int>& axes, ElementType element) {
    TensorType result{element};
    for (int axis = 0; axis < context.type(0).rank(); ++axis) {
        if (!axes.contains(axis))
            result.shape.push_back(context.shape(0)[axis]);
        else if (context.flag("keepdims"))
            result.shape.emplace_back(1);
    }
    return result;
}

/// `outer` visits the first input offset of each output element, in order. `inner` visits the offsets of the
/// reduced elements, relative to that.
struct ReductionWalk {
    StridedWalk<1> outer;
    StridedWalk<1> inner;
    std::int64_t innerCount;
};

ReductionWalk reductionWalk(const NodeContext& context) {
    Extents kept = context.extents(0);
    Extents reduced(kept.size(), 1);
    for (const int axis : reducedAxes(context))
        std::swap(kept[axis], reduced[axis]);
    const Extents strides = rowMajorStrides(context.extents(0));
    return {{kept, {strides}}, {reduced, {strides}}, elementCount(reduced)};
}

template <class T, class Accumulator>
Kernel reductionKernel(const NodeContext& context) {
    return [walk = reductionWalk(context)](const KernelBuffers& buffers) {
        T* result = buffers.out<T>();
        walk.outer.run([&](const auto& start) {
            const T* input = buffers.in<T>(0) + start[0];
            Accumulator accumulator;
            walk.inner.run([&](const auto& at) { accumulator.add(input[at[0]]); });
            *result++ = accumulator.result();
        });
    };
}

template <class T>
BackwardKernel spreadBackward(const NodeContext& context, bool averages) {
    return [walk = reductionWalk(context), averages](const BackwardBuffers& buffers) {
        const T* gradOutput = buffers.gradOutput<T>();
        walk.outer.run([&](const auto& start) {
            const T share = *gradOutput++ / static_cast<T>(averages ? walk.innerCount : 1);
            walk.inner.run([&](const auto& at) { buffers.gradient<T>()[start[0] + at[0]] = share; });
        });
    };
}

/// Values that tie share gradOutput equally.
template <class T>
BackwardKernel reducedExtremeBackward(const NodeContext& context) {
    return [walk = reductionWalk(context)](const BackwardBuffers& buffers) {
        std::int64_t result = 0;
        walk.outer.run([&](const auto& start) {
            const auto wins = [&](const auto& at) {
                return buffers.in<T>(0)[start[0] + at[0]] == buffers.output<T>()[result];
            };
            T winners = 0;
            walk.inner.run([&](const auto& at) { winners += wins(at) ? 1 : 0; });
            walk.inner.run([&](const auto& at) {
                buffers.gradient<T>()[start[0] + at[0]] =
                    wins(at) ? buffers.gradOutput<T>()[result] / winners : 0;
            });
            ++result;
        });
    };
}

AttributeSpec keepAxesAttribute() {
    return flagAttribute("keepdims", "Keep axes", true, "Reduced axes stay, with size 1.");
}

/// From `axesInputOpset` on, the axes are an input rather than an attribute.
void linkReduction(ChannelLinks& links) {
    const std::set<int> reduced = reducedAxes(links.context());
    links.acceptInput(0);
    for (int axis = 0, kept = 0; axis < links.context().type(0).rank(); ++axis) {
        if (!reduced.contains(axis))
            links.tie(links.input(0, axis),
                      links.output(0, links.context().flag("keepdims") ? axis : kept++));
    }
}

Operator reduction(Operator definition, int axesInputOpset, void (*check)(const NodeContext&)) {
    const OpsetRange later{.first = axesInputOpset};
    definition.inputs = {{"X"},
                         {.name = "axes", .kind = PortKind::Setting, .optional = true, .opsets = later}};
    definition.attributes = {
        {.name = "axes",
         .label = "Axes",
         .kind = AttributeKind::IntegerList,
         .opsets = {.last = later.first - 1},
         .help = "All, if empty."},
        keepAxesAttribute(),
        inOpsets(later, flagAttribute("noop_with_empty_axes", "", false, "No axes means none, not all.")),
    };
    definition.infer = [check](const NodeContext& context) {
        check(context);
        return Types{reducedType(context, reducedAxes(context), context.element())};
    };
    definition.channels = linkReduction;
    definition.flops = flopsPerInputElement(1);
    definition.stepKind = "reduction";
    return definition;
}

template <bool IsMaximum>
Operator extremeReduction(Operator definition) {
    definition.category = Category::Reduce;
    definition.kernel = forNumbers([]<class T>(T, const NodeContext& context) {
        return !IsMaximum && context.element() == ElementType::Bool
                   ? reductionKernel<std::uint8_t, AllTrue>(context)
                   : reductionKernel<T, Extreme<T, IsMaximum>>(context);
    });
    definition.gradient = byKernel({.inputs = {0}, .output = true});
    definition.backward =
        forFloats([]<class T>(T, const NodeContext& context) { return reducedExtremeBackward<T>(context); });
    return reduction(std::move(definition), 18, [](const NodeContext&) {});
}

/// Describes a float reduction. `step` accumulates the values one by one from `start`, `finish` turns the
/// total into the result, and `slope` is the result's derivative with respect to one value.
struct ReductionRow {
    std::string type;
    std::string title;
    std::string what;
    double start;
    double (*step)(double total, double x);
    double (*finish)(double total);
    double (*slope)(double x, double result);
};

/// Computes log(exp(a) + exp(b)) without overflow, and without losing the smaller term.
double logOfSumOfExps(double a, double b) {
    return a == b ? a + std::numbers::ln2 : (a > b ? a : b) + std::log1p(std::exp(-std::abs(a - b)));
}

// clang-format off
std::vector<ReductionRow> reductionRows() {
    const auto same = [](double total) { return total; };
    const auto addSquare = [](double total, double x) { return total + x * x; };
    return {
        {"ReduceL1", "L1 norm", "The sum of the absolute values", 0,
         [](double total, double x) { return total + std::abs(x); }, same,
         [](double x, double) { return x == 0 ? 0 : std::copysign(1, x); }},
        {"ReduceL2", "L2 norm", "The root of the sum of squares", 0,
         addSquare, [](double total) { return std::sqrt(total); },
         [](double x, double result) { return result == 0 ? 0 : x / result; }},
        {"ReduceSumSquare", "Sum of squares", "The sum of squares", 0,
         addSquare, same, [](double x, double) { return 2 * x; }},
        {"ReduceLogSum", "Log of sum", "The logarithm of the sum", 0,
         [](double total, double x) { return total + x; }, [](double total) { return std::log(total); },
         [](double, double result) { return std::exp(-result); }},
        {"ReduceLogSumExp", "Log-sum-exp", "The logarithm of the sum of exponentials", -HUGE_VAL,
         logOfSumOfExps, same, [](double x, double result) { return std::exp(x - result); }},
    };
}
// clang-format on

Operator reduction(const ReductionRow& row) {
    const auto kernel = [row](const NodeContext& context) {
        return onFloats(context.element(), [row, walk = reductionWalk(context)](const FloatBuffers& buffers) {
            std::int64_t next = 0;
            walk.outer.run([&](const auto& start) {
                double total = row.start;
                walk.inner.run(
                    [&](const auto& at) { total = row.step(total, buffers.in(0)[start[0] + at[0]]); });
                buffers.out().set(next++, row.finish(total));
            });
        });
    };
    const auto backward = [slope = row.slope](const NodeContext& context) {
        return backwardOnFloats(
            context.element(), [slope, walk = reductionWalk(context)](const FloatBackwardBuffers& buffers) {
                std::int64_t next = 0;
                walk.outer.run([&](const auto& start) {
                    walk.inner.run([&](const auto& at) {
                        buffers.gradient().set(start[0] + at[0], buffers.gradOutput()[next] *
                                                                     slope(buffers.in(0)[start[0] + at[0]],
                                                                           buffers.output()[next]));
                    });
                    ++next;
                });
            });
    };
    return reduction({.type = row.type,
                      .title = row.title,
                      .namePrefix = "reduce",
                      .category = Category::Reduce,
                      .help = row.what + " along the given axes, or of the whole tensor when none is given.",
                      .kernel = kernel,
                      .gradient = byKernel({.inputs = {0}, .output = true}),
                      .backward = backward},
                     18, requireFloat);
}

/// As in NumPy, a NaN counts as the extreme value.
template <class T, class Beats>
Kernel argKernel(const NodeContext& context, Beats beats) {
    return [beats, split = splitAtAxis(context.extents(0), axisOf(context)),
            takesLast = context.flag("select_last_index")](const KernelBuffers& buffers) {
        for (std::int64_t line = 0; line < split.outer * split.inner; ++line) {
            const T* input =
                buffers.in<T>(0) + line / split.inner * split.length * split.inner + line % split.inner;
            std::int64_t best = takesLast ? split.length - 1 : 0;
            for (std::int64_t step = 1; step < split.length && !std::isnan(input[best * split.inner]);
                 ++step) {
                const std::int64_t at = takesLast ? split.length - 1 - step : step;
                if (beats(input[at * split.inner], input[best * split.inner]) ||
                    std::isnan(input[at * split.inner]))
                    best = at;
            }
            buffers.out<std::int64_t>()[line] = best;
        }
    };
}

template <class Beats>
Operator argReduction(Operator definition, Beats beats) {
    definition.category = Category::Reduce;
    definition.inputs = {{"X"}};
    definition.attributes = {
        axisAttribute(0), keepAxesAttribute(),
        inOpsets({.first = 12}, flagAttribute("select_last_index", "Last of ties", false,
                                              "Of equal values, gives the last and not the first."))};
    definition.attributes[0].initial = std::int64_t{-1};
    definition.infer = [](const NodeContext& context) {
        requireNumeric(context);
        if (context.shape(0)[axisOf(context)] == Dim(0))
            failAt(0, "axis {} of {} is empty", axisOf(context), toString(context.shape(0)));
        return Types{reducedType(context, {axisOf(context)}, ElementType::I64)};
    };
    definition.kernel =
        forNumbers([beats]<class T>(T, const NodeContext& context) { return argKernel<T>(context, beats); });
    definition.flops = flopsPerInputElement(1);
    definition.stepKind = "reduction";
    return definition;
}

} // namespace

void addReductions(Registry& registry) {
    registry.add(extremeReduction<true>({
        .type = "ReduceMax",
        .title = "Reduce max",
        .namePrefix = "max",
        .aliases = {"amax", "any", "confidence"},
        .help = "The largest value along the given axes, or of the whole tensor when none is given. On "
                "bools, whether any is true.",
    }));
    registry.add(extremeReduction<false>({
        .type = "ReduceMin",
        .title = "Reduce min",
        .namePrefix = "min",
        .aliases = {"amin", "all"},
        .help = "The smallest value along the given axes, or of the whole tensor when none is given. On "
                "bools, whether all are true.",
    }));
    registry.add(
        reduction({.type = "ReduceSum",
                   .traits = {.isLinearReduction = true},
                   .title = "Reduce sum",
                   .namePrefix = "total",
                   .category = Category::Reduce,
                   .aliases = {"total"},
                   .help = "The sum along the given axes, or of the whole tensor when none is given.",
                   .kernel = forNumbers([]<class T>(T, const NodeContext& context) {
                       return reductionKernel<T, Summed<T>>(context);
                   }),
                   .gradient = byKernel({}),
                   .backward = forFloats([]<class T>(T, const NodeContext& context) {
                       return spreadBackward<T>(context, false);
                   })},
                  13, requireNumeric));
    registry.add(
        reduction({.type = "ReduceMean",
                   .traits = {.isLinearReduction = true},
                   .title = "Reduce mean",
                   .namePrefix = "mean",
                   .category = Category::Reduce,
                   .aliases = {"average"},
                   .help = "The mean along the given axes, or of the whole tensor when none is given.",
                   .kernel = forFloats([]<class T>(T, const NodeContext& context) {
                       return reductionKernel<T, Mean<T>>(context);
                   }),
                   .gradient = byKernel({}),
                   .backward = forFloats([]<class T>(T, const NodeContext& context) {
                       return spreadBackward<T>(context, true);
                   })},
                  18, requireFloat));
    registry.add(
        reduction({.type = "ReduceProd",
                   .traits = {.isShapeArithmetic = true},
                   .title = "Reduce product",
                   .namePrefix = "reduce",
                   .category = Category::Reduce,
                   .help = "The product along the given axes, or of the whole tensor when none is given.",
                   .kernel = forNumbers([]<class T>(T, const NodeContext& context) {
                       return reductionKernel<T, Multiplied<T>>(context);
                   }),
                   .lacksGradient = true},
                  18, requireNumeric));
    for (const ReductionRow& row : reductionRows())
        registry.add(reduction(row));
    registry.add(argReduction({.type = "ArgMax",
                               .title = "Arg max",
                               .namePrefix = "argmax",
                               .aliases = {"top class", "route"},
                               .help = "The index of the largest value along an axis."},
                              std::greater()));
    registry.add(argReduction({.type = "ArgMin",
                               .title = "Arg min",
                               .namePrefix = "argmin",
                               .help = "The index of the smallest value along an axis."},
                              std::less()));
}

} // namespace ty::ops
