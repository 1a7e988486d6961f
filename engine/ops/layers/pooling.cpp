#include "engine/ops/common/floats.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/common/window.h"
#include "engine/ops/families.h"

#include <cmath>

namespace ty::ops {
namespace {

Types inferPooling(const NodeContext& context) {
    const Window window = windowOf(context);
    for (const WindowAxis& axis : window) {
        if (axis.input == Dim(0))
            failAt(0, "there is nothing to pool in {}", toString(context.shape(0)));
        if (axis.input.isKnown() && std::max(axis.padBegin, axis.padEnd) >= axis.span())
            fail("padding of {} must be smaller than the window, which spans {}",
                 std::max(axis.padBegin, axis.padEnd), axis.span());
    }
    const TensorType result = windowResult(context, window, context.shape(0)[1]);
    return {result, {ElementType::I64, result.shape}};
}

/// Converts a row-major index over the spatial axes to a column-major index.
std::int64_t toColumnMajor(std::int64_t index, const Window& window) {
    std::int64_t result = 0;
    for (const WindowAxis& axis : window | std::views::reverse) {
        result = result * axis.input.size() + index % axis.input.size();
        index /= axis.input.size();
    }
    return result;
}

std::int64_t planeCount(const NodeContext& context) { return context.extents(0)[0] * context.extents(0)[1]; }

bool hasFlagOn(const NodeContext& context, std::string_view name) {
    return context.definition().attribute(name) != nullptr && context.flag(name);
}

/// The index of a window's first maximum, or of a NaN if it has one. It is -1 for a dilated window whose taps
/// all miss the input.
template <class T>
std::int64_t largestIn(const WindowWalk& walk, std::int64_t position, const T* input) {
    std::int64_t best = -1;
    walk.forEachTap(position, [&](std::int64_t at, std::int64_t) {
        if (best < 0 || input[at] > input[best] || std::isnan(input[at]))
            best = at;
    });
    return best;
}

template <class T>
Kernel maxPoolKernel(const NodeContext& context) {
    const Window window = windowOf(context);
    return [window, walk = WindowWalk(window), planes = planeCount(context),
            columnMajor = hasFlagOn(context, "storage_order")](const KernelBuffers& buffers) {
        for (std::int64_t cell = 0; cell < planes * walk.outputSize(); ++cell) {
            const std::int64_t planeStart = cell / walk.outputSize() * walk.inputSize();
            const T* input = buffers.in<T>(0) + planeStart;
            const std::int64_t best = largestIn(walk, cell % walk.outputSize(), input);
            buffers.out<T>()[cell] = best < 0 ? std::numeric_limits<T>::lowest() : input[best];
            if (auto* indices = buffers.out<std::int64_t>(1))
                indices[cell] = planeStart + (columnMajor ? toColumnMajor(best, window) : best);
        }
    };
}

template <class T>
BackwardKernel maxPoolBackward(const NodeContext& context) {
    return
        [walk = WindowWalk(windowOf(context)), planes = planeCount(context)](const BackwardBuffers& buffers) {
            for (std::int64_t cell = 0; cell < planes * walk.outputSize(); ++cell) {
                const std::int64_t planeStart = cell / walk.outputSize() * walk.inputSize();
                if (const std::int64_t best =
                        largestIn(walk, cell % walk.outputSize(), buffers.in<T>(0) + planeStart);
                    best >= 0)
                    buffers.gradient<T>()[planeStart + best] += buffers.gradOutput<T>()[cell];
            }
        };
}

/// The divisor of each window's sum in average pooling, by output position.
std::vector<double> divisorsOf(const NodeContext& context) {
    const WindowWalk walk(windowOf(context));
    const bool countsPadding = hasFlagOn(context, "count_include_pad");
    const double factor = context.flag("divide") ? 1 : static_cast<double>(walk.kernelSize());
    std::vector<double> divisors(walk.outputSize());
    for (std::int64_t position = 0; position < walk.outputSize(); ++position) {
        std::int64_t count = 0;
        walk.forEachTap(position, [&](std::int64_t, std::int64_t) { ++count; });
        divisors[position] = static_cast<double>(std::max<std::int64_t>(
                                 countsPadding ? walk.paddedTapCount(position) : count, 1)) /
                             factor;
    }
    return divisors;
}

template <class T>
Kernel averagePoolKernel(const NodeContext& context) {
    return [walk = WindowWalk(windowOf(context)), planes = planeCount(context),
            divisors = divisorsOf(context)](const KernelBuffers& buffers) {
        for (std::int64_t cell = 0; cell < planes * walk.outputSize(); ++cell) {
            const T* input = buffers.in<T>(0) + cell / walk.outputSize() * walk.inputSize();
            const std::int64_t position = cell % walk.outputSize();
            double sum = 0;
            walk.forEachTap(position, [&](std::int64_t at, std::int64_t) { sum += input[at]; });
            buffers.out<T>()[cell] = static_cast<T>(sum / divisors[position]);
        }
    };
}

template <class T>
BackwardKernel averagePoolBackward(const NodeContext& context) {
    return [walk = WindowWalk(windowOf(context)), planes = planeCount(context),
            divisors = divisorsOf(context)](const BackwardBuffers& buffers) {
        for (std::int64_t cell = 0; cell < planes * walk.outputSize(); ++cell) {
            T* gradient = buffers.gradient<T>() + cell / walk.outputSize() * walk.inputSize();
            const std::int64_t position = cell % walk.outputSize();
            const auto share = static_cast<T>(buffers.gradOutput<T>()[cell] / divisors[position]);
            walk.forEachTap(position, [&](std::int64_t at, std::int64_t) { gradient[at] += share; });
        }
    };
}

Operator pooling(Operator definition) {
    definition.category = Category::Pool;
    definition.namePrefix = "pool";
    definition.stepKind = "pooling";
    definition.inputs = {{"X"}};
    definition.flops = [](const NodeContext& context) {
        return static_cast<double>(elementCount(context.outputExtents())) *
               static_cast<double>(WindowWalk(windowOf(context)).kernelSize());
    };
    return definition;
}

Operator maxPooling(Operator definition) {
    definition.infer = [](const NodeContext& context) {
        requireNumeric(context);
        return inferPooling(context);
    };
    definition.kernel =
        forNumbers([]<class T>(T, const NodeContext& context) { return maxPoolKernel<T>(context); });
    definition.gradient = byKernel({.inputs = {0}});
    definition.backward =
        forFloats([]<class T>(T, const NodeContext& context) { return maxPoolBackward<T>(context); });
    return pooling(std::move(definition));
}

Operator averagePooling(Operator definition) {
    definition.infer = [](const NodeContext& context) {
        requireFloat(context);
        return inferPooling(context);
    };
    definition.attributes.push_back(
        flagAttribute("divide", "Divide", true, "If off, each mean is multiplied by the window's size."));
    definition.kernel =
        forFloats([]<class T>(T, const NodeContext& context) { return averagePoolKernel<T>(context); });
    definition.gradient = byKernel({});
    definition.backward =
        forFloats([]<class T>(T, const NodeContext& context) { return averagePoolBackward<T>(context); });
    return pooling(std::move(definition));
}

Operator normPooling(Operator definition) {
    definition.attributes.push_back(integerAttribute("p", "Norm", 2, "The power that values are raised to."));
    definition.infer = [](const NodeContext& context) {
        requireFloat(context);
        positive(context, "p");
        return inferPooling(context);
    };
    definition.kernel = [](const NodeContext& context) {
        return onFloats(
            context.element(),
            [walk = WindowWalk(windowOf(context)), planes = planeCount(context),
             power = static_cast<double>(context.integer("p"))](const FloatBuffers& buffers) {
                for (std::int64_t cell = 0; cell < planes * walk.outputSize(); ++cell) {
                    double sum = 0;
                    walk.forEachTap(cell % walk.outputSize(), [&](std::int64_t at, std::int64_t) {
                        sum += std::pow(
                            std::abs(buffers.in(0)[cell / walk.outputSize() * walk.inputSize() + at]), power);
                    });
                    buffers.out().set(cell, std::pow(sum, 1 / power));
                }
            });
    };
    definition.lacksGradient = true;
    return pooling(std::move(definition));
}

Operator windowed(Operator definition) {
    std::vector<AttributeSpec> shared = windowAttributes({2, 2}, {2, 2});
    shared.push_back(
        flagAttribute("ceil_mode", "Round up", false, "Keeps a last window that hangs over the edge."));
    definition.attributes.insert(definition.attributes.begin(), shared.begin(), shared.end());
    definition.summary = [](const NodeContext& context) {
        return toString(context.get<Integers>("kernel_shape"));
    };
    return definition;
}

} // namespace

void addPooling(Registry& registry) {
    registry.add(windowed(maxPooling({
        .type = "MaxPool",
        .traits = {.pool = PoolKind::Maximum, .int8 = Int8Rule::CommutesWithQuantiser},
        .title = "Max pool",
        .aliases = {"MaxPool1d", "MaxPool2d", "MaxPool3d", "SpatialMaxPooling"},
        .help = "Keeps the largest value of each window.",
        .outputs = {{"Y"}, {"indices", true, true}},
        .attributes = {flagAttribute("storage_order", "", false,
                                     "The indices count the spatial axes in column-major order.")},
    })));
    registry.add(windowed(averagePooling({
        .type = "AveragePool",
        .traits = {.pool = PoolKind::Average},
        .title = "Average pool",
        .aliases = {"AvgPool1d", "AvgPool2d", "AvgPool3d", "SpatialAveragePooling"},
        .help = "Takes the mean of each window.",
        .attributes = {flagAttribute("count_include_pad", "Count pads", false,
                                     "Padding counts as zeros in the mean.")},
    })));
    registry.add(averagePooling({
        .type = "GlobalAveragePool",
        .traits = {.pool = PoolKind::Average},
        .title = "Global average pool",
        .aliases = {"AdaptiveAvgPool2d", "SpatialAveragePooling, global"},
        .help = "Takes the mean of each whole channel.",
    }));
    registry.add(maxPooling({
        .type = "GlobalMaxPool",
        .traits = {.pool = PoolKind::Maximum},
        .title = "Global max pool",
        .aliases = {"AdaptiveMaxPool2d"},
        .help = "Keeps the largest value of each whole channel.",
    }));
    registry.add(windowed(normPooling({.type = "LpPool",
                                       .traits = {.pool = PoolKind::Norm},
                                       .title = "Norm pool",
                                       .aliases = {"LPPool2d"},
                                       .help = "Takes the p-norm of each window."})));
    registry.add(normPooling({.type = "GlobalLpPool",
                              .traits = {.pool = PoolKind::Norm},
                              .title = "Global norm pool",
                              .help = "Takes the p-norm of each whole channel."}));
}

} // namespace ty::ops
