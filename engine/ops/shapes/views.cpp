// Operators whose result is their input's bytes, perhaps under another shape.

#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

Types inferFlatten(const NodeContext& context) {
    const std::span shape(context.shape(0));
    const int rank = context.type(0).rank();
    const int axis = context.integer("axis") == rank ? rank : resolveAxis(context.integer("axis"), rank);
    return {{context.element(), {product(shape.first(axis)), product(shape.subspan(axis))}}};
}

/// Resolves Reshape's -1: the size that gives `others` as many elements as `input`. Returns nothing if there
/// is no such size.
std::optional<Dim> remainingSize(Shape input, Shape others) {
    std::erase_if(others, [&](const Dim& dim) {
        const auto twin = dim.isExact() && !dim.isKnown() ? std::ranges::find(input, dim) : input.end();
        if (twin == input.end())
            return false;
        input.erase(twin);
        return true;
    });
    if (!isConcrete(input) || !isConcrete(others))
        return floorDivide(product(input), product(others));
    const std::int64_t available = product(input).size();
    const std::int64_t used = product(others).size();
    return used != 0 && available % used == 0 ? std::optional<Dim>(available / used) : std::nullopt;
}

std::string formatTarget(const NodeContext& context) {
    return join(sizesAt(context, 1), ", ", [](const Dim& size) { return toString(size); });
}

Types inferReshape(const NodeContext& context) {
    const Shape& input = context.shape(0);
    const Shape target = sizesAt(context, 1);
    const auto refuse = [&] {
        failAt(1, "{} cannot be reshaped to [{}]", toString(input), formatTarget(context));
    };

    Shape shape;
    std::optional<std::size_t> inferred;
    for (std::size_t axis = 0; axis < target.size(); ++axis) {
        const std::int64_t number = target[axis].number().value_or(1);
        const bool copies = number == 0 && !context.flag("allowzero");
        if (number < -1 || (number == -1 && inferred) || (copies && axis >= input.size()))
            refuse();
        if (number == -1)
            inferred = axis;
        shape.push_back(copies ? input[axis] : number == -1 ? Dim(1) : target[axis]);
    }
    if (!inferred) {
        if (product(input).conflictsWith(product(shape)))
            refuse();
    } else if (const std::optional<Dim> size = remainingSize(input, shape)) {
        shape[*inferred] = *size;
    } else {
        refuse();
    }
    return {{context.element(), shape}};
}

Types inferSqueeze(const NodeContext& context) {
    const std::set<int> axes = chosenAxes(context);
    const Shape& input = context.shape(0);
    Shape shape;
    for (int axis = 0; axis < std::ssize(input); ++axis) {
        if (axes.contains(axis) && input[axis].conflictsWith(1))
            failAt(0, "axis {} of {} is not of size 1", axis, toString(input));
        const bool isKeptBatch = axis == 0 && context.flag("keep_batch");
        if (axes.empty() ? input[axis] != Dim(1) || isKeptBatch : !axes.contains(axis))
            shape.push_back(input[axis]);
    }
    return {{context.element(), shape}};
}

Types inferUnsqueeze(const NodeContext& context) {
    const Integers listed = context.has(1) ? integersAt(context, 1) : context.get<Integers>("axes");
    std::vector<int> axes = resolveAxes(listed, context.type(0).rank() + static_cast<int>(listed.size()));
    std::ranges::sort(axes);
    Shape shape = context.shape(0);
    for (const int axis : axes)
        shape.insert(shape.begin() + axis, 1);
    return {{context.element(), shape}};
}

/// Whether the output's rank depends on the run, because an unknown dimension may turn out to be 1 and be
/// removed.
bool squeezesOpenDims(const NodeContext& context) {
    return chosenAxes(context).empty() &&
           !std::ranges::all_of(context.shape(0) | std::views::drop(context.flag("keep_batch") ? 1 : 0),
                                &Dim::isKnown);
}

Operator view(Operator definition) {
    definition.inputs.insert(definition.inputs.begin(), InputPort{"X"});
    definition.takes.strings = definition.takes.halves = definition.takes.lowBit = true;
    definition.kernel = copyingKernel;
    definition.traits.isView = true;
    definition.gradient = [](GradientBuilder& builder) {
        builder.give(0, [&] { return builder.shapedLike("ReshapeLike", builder.gradOutput(), 0); });
    };
    return definition;
}

} // namespace

void addViews(Registry& registry) {
    registry.add(view({
        .type = "Flatten",
        .traits = {.onlyMovesData = true, .keepsValues = true},
        .title = "Flatten",
        .namePrefix = "flatten",
        .category = Category::Reshape,
        .help = "Makes a matrix, as a Linear layer needs.",
        .attributes = {integerAttribute("axis", "Axis", 1,
                                        "The axes before this one become rows, and the rest columns.")},
        .infer = inferFlatten,
    }));
    registry.add(view({
        .type = "Reshape",
        .traits = {.onlyMovesData = true, .keepsValues = true, .isShapeArithmetic = true},
        .title = "Reshape",
        .namePrefix = "reshape",
        .category = Category::Reshape,
        .aliases = {"View"},
        .help =
            "Gives the same values another shape. In it, 0 keeps the input's size and -1 takes what is left.",
        .inputs = {takingExpressions(settingPort("shape", Tensor::fromIntegers({0, -1})))},
        .attributes = {inOpsets(
            {.first = 14}, flagAttribute("allowzero", "", false, "0 in the shape means a size of zero."))},
        .infer = inferReshape,
        .channels =
            [](ChannelLinks& links) {
                links.tieReshaped();
                links.countAxesInPort(1);
            },
        .summary = formatTarget,
    }));
    registry.add(view({
        .type = "Squeeze",
        .traits = {.onlyMovesData = true, .keepsValues = true, .isShapeArithmetic = true},
        .title = "Squeeze",
        .namePrefix = "squeeze",
        .category = Category::Reshape,
        .help = "Removes the given axes of size 1, or all such axes when none is given.",
        .inputs = {{.name = "axes", .kind = PortKind::Setting, .optional = true, .opsets = {.first = 13}}},
        .attributes = {{.name = "axes",
                        .label = "Axes",
                        .kind = AttributeKind::IntegerList,
                        .opsets = {.last = 12},
                        .help = "All of size 1, if empty."},
                       flagAttribute("keep_batch", "Keep batch", false,
                                     "Without axes, the first stays even if it is 1.")},
        .infer = inferSqueeze,
        .dependsOnRun = squeezesOpenDims,
    }));
    registry.add(view({
        .type = "Unsqueeze",
        .traits = {.onlyMovesData = true, .keepsValues = true, .isShapeArithmetic = true},
        .title = "Unsqueeze",
        .namePrefix = "unsqueeze",
        .category = Category::Reshape,
        .aliases = {"expand_dims"},
        .help = "Adds axes of size 1, at the given places in the result.",
        .inputs = {{.name = "axes",
                    .kind = PortKind::Setting,
                    .optional = true,
                    .initial = Tensor::fromIntegers({0}),
                    .opsets = {.first = 13}}},
        .attributes = {{.name = "axes",
                        .label = "Axes",
                        .kind = AttributeKind::IntegerList,
                        .opsets = {.last = 12},
                        .help = "The new axes."}},
        .infer = inferUnsqueeze,
    }));
    registry.add(view({
        .type = "ReshapeLike",
        .domain = std::string(ownDomain),
        .inputs = {{"model"}},
        .takes = anyValue,
        .infer = [](const NodeContext& context) { return Types{context.type(1)}; },
        .isInternal = true,
    }));
    Operator identity = view({
        .type = "Identity",
        .traits = {.isIdentity = true, .onlyMovesData = true, .keepsValues = true, .isShapeArithmetic = true},
        .title = "Identity",
        .namePrefix = "identity",
        .category = Category::Reshape,
        .aliases = {"pass through"},
        .help = "Passes its input on unchanged.",
        .takes = anyValue,
        .infer = [](const NodeContext& context) { return Types{context.type(0)}; },
    });
    identity.attributes.push_back(
        flagAttribute("propagate_back", "Pass gradient", true,
                      "If off, no gradient flows to its input, as with PyTorch's detach."));
    identity.gradient = [passing = identity.gradient](GradientBuilder& builder) {
        if (builder.context().flag("propagate_back"))
            passing(builder);
    };
    registry.add(std::move(identity));
}

} // namespace ty::ops
