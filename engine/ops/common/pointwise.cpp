#include "engine/ops/common/pointwise.h"

#include "engine/core/text.h"
#include "engine/ops/common/floats.h"

#include <array>

namespace ty::ops {
namespace {

Coefficients coefficientsOf(const NodeContext& context) {
    std::array<double, 2> values{};
    for (std::size_t at = 0; const AttributeSpec& spec : context.definition().attributes) {
        // A choice attribute is 0 for its default and 1 otherwise.
        values.at(at++) = spec.choices.empty() ? context.real(spec.name)
                          : Attribute(context.get<std::string>(spec.name)) == spec.fallback ? 0
                                                                                            : 1;
    }
    return {values[0], values[1]};
}

} // namespace

PostOpRule vectorisedAs(Operation operation) {
    return [operation](const NodeContext& context, int /*valuePort*/) {
        const auto [alpha, beta] = coefficientsOf(context);
        return kernels::PostOp{operation, static_cast<float>(alpha), static_cast<float>(beta)};
    };
}

Operator pointwise(const FunctionRow& row, Category category) {
    Operator definition{
        .type = row.type,
        .domain = std::string(row.domain),
        .traits = row.traits,
        .title = row.title,
        .namePrefix = lowerCase(row.type),
        .category = category,
        .aliases = row.aliases,
        .help = row.help,
        .inputs = {{"X"}},
        .attributes = row.attributes,
        .infer = sameFloats,
        .kernel =
            [value = row.value](const NodeContext& context) {
                return onFloats(context.element(),
                                [value, k = coefficientsOf(context),
                                 count = elementCount(context.extents(0))](const FloatBuffers& buffers) {
                                    const FloatReader x = buffers.in(0);
                                    const FloatWriter y = buffers.out();
                                    forEachIndex(count, count > leastParallelElements,
                                                 [&](std::int64_t at) { y.set(at, value(x[at], k)); });
                                });
            },
        .flops = oneFlopEach,
        .stepKind = "eltwise",
    };
    definition.traits.isElementwise = true;
    definition.traits.postOp =
        [value = row.value, rule = row.traits.postOp ? row.traits.postOp : vectorisedAs(Operation::Scalar)](
            const NodeContext& context, int valuePort) {
            std::optional<kernels::PostOp> postOp = rule(context, valuePort);
            if (postOp)
                postOp->function = value;
            return postOp;
        };
    if (!row.slope)
        return definition;
    definition.gradient = byKernel({.inputs = {0}});
    definition.backward = [slope = row.slope](const NodeContext& context) {
        return backwardOnFloats(
            context.element(), [slope, k = coefficientsOf(context), count = elementCount(context.extents(0))](
                                   const FloatBackwardBuffers& buffers) {
                for (std::int64_t at = 0; at < count; ++at)
                    buffers.gradient().set(at, buffers.gradOutput()[at] * slope(buffers.in(0)[at], k));
            });
    };
    return definition;
}

} // namespace ty::ops
