// Operators that surround or mask a tensor's elements with a fill value.

#include "engine/ops/common/padding.h"
#include "engine/ops/common/picking.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

constexpr int padsAsInputOpset = 11;

std::vector<int> paddedAxes(const NodeContext& context, std::size_t amounts) {
    const int rank = context.type(0).rank();
    std::vector<int> axes = resolveAxes(context.has(3) ? integersAt(context, 3) : firstAxes(rank), rank);
    if (amounts != 2 * axes.size())
        fail("padding {} axes needs {} numbers, but there are {}", axes.size(), 2 * axes.size(), amounts);
    return axes;
}

TensorType paddedByExpressions(const NodeContext& context) {
    const Shape pads = sizesAt(context, 1);
    const std::vector<int> axes = paddedAxes(context, pads.size());
    TensorType result = context.type(0);
    for (std::size_t at = 0; at < axes.size(); ++at)
        result.shape[axes[at]] = result.shape[axes[at]] + pads[at] + pads[at + axes.size()];
    checkedShape(result.shape);
    return result;
}

void linkPad(ChannelLinks& links) {
    if (links.context().has(1) && !links.context().constant(1))
        return;
    const std::vector<Margins> margins = marginsOf(links.context());
    links.tieAxes(0, 0, [&](int axis) { return margins[axis].before == 0 && margins[axis].after == 0; });
}

std::int64_t keptLength(std::int64_t length, Margins margins) {
    return length + std::min<std::int64_t>(margins.before, 0) + std::min<std::int64_t>(margins.after, 0);
}

Types inferPad(const NodeContext& context) {
    requireTypeOf(context, 2, 0);
    if (context.has(2) && product(context.shape(2)).conflictsWith(1))
        failAt(2, "the fill must be one value, not {}", toString(context.shape(2)));
    if (context.has(1) && !context.constant(1))
        return {paddedByExpressions(context)};
    TensorType result = context.type(0);
    for (std::size_t axis = 0; const Margins margins : marginsOf(context)) {
        Dim& dim = result.shape[axis++];
        if (dim.isKnown() && keptLength(dim.size(), margins) <= 0 &&
            std::max(margins.before, margins.after) > 0 && context.get<std::string>("mode") != "constant")
            failAt(0, "an empty axis can be padded only with a constant");
        dim = resized(dim, 1, margins.before + margins.after);
    }
    return {result};
}

Integers padSources(std::int64_t length, Margins margins, const std::string& mode) {
    const std::int64_t kept = keptLength(length, margins);
    const std::int64_t period = mode == "reflect" ? std::max<std::int64_t>(2 * kept - 2, 1) : kept;
    Integers sources(length + margins.before + margins.after, -1);
    const bool isConstant = mode == "constant";
    const bool repeatsEdge = mode == "edge";
    for (std::int64_t at = 0; at < std::ssize(sources); ++at) {
        std::int64_t index = at - std::max<std::int64_t>(margins.before, 0);
        const bool isInside = index >= 0 && index < kept;
        if (isConstant && !isInside)
            continue;
        if (!isInside)
            index = repeatsEdge ? std::clamp<std::int64_t>(index, 0, kept - 1)
                                : (index % period + period) % period;
        sources[at] = (index < kept ? index : period - index) - std::min<std::int64_t>(margins.before, 0);
    }
    return sources;
}

/// The Picker of Pad. For each axis, it merges output indices that read consecutive input indices into runs.
class PadWalk {
public:
    explicit PadWalk(const NodeContext& context)
        : from_(rowMajorStrides(context.extents(0))), to_(rowMajorStrides(context.outputExtents())) {
        for (const Margins margins : marginsOf(context)) {
            const Integers sources =
                padSources(context.extents(0)[runs_.size()], margins, context.get<std::string>("mode"));
            std::vector<Run>& runs = runs_.emplace_back();
            for (std::int64_t at = 0; at < std::ssize(sources); ++at) {
                if (!runs.empty() && sources[at] == runs.back().from + runs.back().count)
                    ++runs.back().count;
                else if (sources[at] >= 0)
                    runs.push_back({sources[at], at, 1});
            }
        }
    }

    void operator()(std::span<const std::byte* const> /*inputs*/, const TakeRun& take) const {
        if (runs_.empty())
            take(0, 0, 1);
        else
            walk(0, 0, 0, take);
    }

private:
    struct Run {
        std::int64_t from;
        std::int64_t to;
        std::int64_t count;
    };

    void walk(std::size_t axis, std::int64_t from, std::int64_t to, const TakeRun& take) const {
        for (const Run& run : runs_[axis]) {
            if (axis + 1 == runs_.size())
                take(from + run.from, to + run.to, run.count);
            for (std::int64_t at = 0; axis + 1 < runs_.size() && at < run.count; ++at)
                walk(axis + 1, from + (run.from + at) * from_[axis], to + (run.to + at) * to_[axis], take);
        }
    }

    Extents from_;
    Extents to_;
    std::vector<std::vector<Run>> runs_;
};

Operator pad() {
    Operator definition = picking(
        {
            .type = "Pad",
            .title = "Pad",
            .namePrefix = "pad",
            .category = Category::Reshape,
            .aliases = {"ZeroPad2d", "ReflectionPad2d", "SpatialZeroPadding"},
            .help = "Adds elements at the edges. The amounts are those before all axes, then those after; "
                    "negative ones crop.",
            .inputs = {{"X"},
                       portFrom(padsAsInputOpset,
                                takingExpressions(settingPort("pads", Tensor::fromIntegers({1, 1, 1, 1})))),
                       portFrom(padsAsInputOpset, {"fill", PortKind::Operand}),
                       portFrom(18, settingPort("axes", Tensor::fromIntegers({-2, -1})))},
            .attributes = {choiceAttribute("mode", "Mode", {"constant", "reflect", "edge", "wrap"},
                                           "What the new elements are."),
                           inOpsets({.last = padsAsInputOpset - 1},
                                    listAttribute("pads", "Pads", "As the input of that name.")),
                           inOpsets({.last = padsAsInputOpset - 1},
                                    realAttribute("value", "Fill", 0, "For the constant mode."))},
            .infer = inferPad,
            .channels = linkPad,
        },
        [](const NodeContext& context) -> Picker { return PadWalk(context); }, 2);
    // Older opsets have the fill value as an attribute. It is passed to the kernel as if it were on port 2.
    definition.kernel = [withPort = definition.kernel](const NodeContext& context) -> Kernel {
        if (context.real("value") == 0)
            return withPort(context);
        requireFloat(context);
        return [kernel = withPort(context),
                fill = Tensor::fromValues(context.element(), {}, {context.real("value")}),
                all = KernelBuffers{{nullptr, nullptr, nullptr}, {nullptr}}](
                   const KernelBuffers& buffers) mutable {
            all.inputs = {buffers.inputs[0], nullptr, fill.bytes().data()};
            all.outputs[0] = buffers.outputs[0];
            kernel(all);
        };
    };
    return definition;
}

Types inferTriangle(const NodeContext& context) {
    if (context.type(0).rank() < 2)
        failAt(0, "expected matrices, got {}", toString(context.shape(0)));
    requireSingle(context, 1);
    if (context.has(1))
        requireIndices(context, 1);
    return {context.type(0)};
}

Picker trianglePicker(const NodeContext& context) {
    const Extents extents = context.extents(0);
    const AxisSplit split = splitAtAxis(extents, context.type(0).rank() - 2);
    return [split, isUpper = context.flag("upper"),
            offsetType = context.has(1) ? std::optional(context.element(1))
                                        : std::nullopt](auto inputs, const TakeRun& take) {
        const std::int64_t diagonal =
            offsetType ? std::clamp(loadIndex(*offsetType, inputs[1]), -maxElements, maxElements) : 0;
        for (std::int64_t row = 0; row < split.outer * split.length; ++row) {
            const std::int64_t edge =
                std::clamp<std::int64_t>(row % split.length + diagonal + (isUpper ? 0 : 1), 0, split.inner);
            const std::int64_t start = row * split.inner + (isUpper ? edge : 0);
            take(start, start, isUpper ? split.inner - edge : edge);
        }
    };
}

} // namespace

std::vector<Margins> marginsOf(const NodeContext& context) {
    const Integers pads = listFrom(context, 1, "pads");
    const std::vector<int> axes = paddedAxes(context, pads.size());
    for (const std::int64_t amount : pads)
        checkedSize(std::abs(static_cast<double>(amount)));
    std::vector<Margins> margins(context.type(0).rank());
    for (std::size_t at = 0; at < axes.size(); ++at)
        margins[axes[at]] = {pads[at], pads[at + axes.size()]};
    return margins;
}

Integers padSourcesAlong(const NodeContext& context, std::size_t axis) {
    return padSources(context.extents(0)[axis], marginsOf(context)[axis], context.get<std::string>("mode"));
}

void addPadding(Registry& registry) {
    registry.add(pad());
    registry.add(picking(
        {
            .type = "Trilu",
            .title = "Triangle",
            .namePrefix = "triangle",
            .category = Category::Select,
            .aliases = {"triu", "tril", "causal mask"},
            .help =
                "Keeps each matrix on one side of a diagonal, the diagonal included, and zeroes the rest.",
            .inputs = {{"X"}, optionalPort(indexPort("diagonal", 0))},
            .attributes = {flagAttribute("upper", "Upper", true, "If off, it keeps the lower side.")},
            .infer = inferTriangle,
        },
        trianglePicker, 2));
}

} // namespace ty::ops
