// Switch and Merge. They have no kernels: the executor routes values itself.

#include "engine/ops/families.h"
#include "engine/ops/rules.h"

namespace ty::ops {
namespace {

Types inferSwitch(const NodeContext& context) {
    const TensorType& predicate = context.type(1);
    if (predicate.element != ElementType::Bool)
        failAt(1, "the predicate must be a bool, not {}; use a Greater, or set a Constant to true or false",
               toString(predicate));
    for (const Dim& dim : predicate.shape) {
        if (dim.conflictsWith(1)) {
            failAt(1,
                   "the predicate must be one value, not {}; put a Reduce max before it, or run at batch 1",
                   toString(predicate.shape));
        }
    }
    return {context.type(0), context.type(0)};
}

/// Where the inputs' sizes differ, only a run can tell.
Types inferMerge(const NodeContext& context) {
    requireOneElementType(context);
    std::optional<TensorType> merged;
    for (int port = 0; port < context.node().inputCount(); ++port) {
        if (!context.has(port))
            continue;
        if (!merged)
            merged = context.type(port);
        for (int axis = 0; axis < merged->rank(); ++axis) {
            if (merged->shape[axis] != context.shape(port).at(axis))
                merged->shape[axis] = Dim();
        }
    }
    if (!merged)
        failAt(0, "no input is connected");
    return {*merged, {ElementType::I64, {}}};
}

} // namespace

void addControl(Registry& registry) {
    registry.add({
        .type = "Switch",
        .domain = std::string(ownDomain),
        .title = "Switch",
        .namePrefix = "switch",
        .category = Category::Control,
        .aliases = {"If", "branch", "gate", "condition"},
        .help = "Sends its data out of the false or the true port. Whatever hangs on the other port is "
                "skipped and costs no time.",
        .inputs = {{"data"}, {"predicate", PortKind::Predicate}},
        .outputs = {{"false"}, {"true"}},
        .infer = inferSwitch,
    });
    registry.add({
        .type = "Merge",
        .domain = std::string(ownDomain),
        .title = "Merge",
        .namePrefix = "merge",
        .category = Category::Control,
        .aliases = {"join branches", "phi"},
        .help = "Passes on whichever input is live, and that input's index. Two live inputs are an error.",
        .inputs = {{.name = "inputs", .optional = true, .variadic = true}},
        .outputs = {{"value"}, {.name = "index", .minor = true}},
        .infer = inferMerge,
    });
}

} // namespace ty::ops
