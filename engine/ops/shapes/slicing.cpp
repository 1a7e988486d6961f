// Operators that take parts of a tensor.

#include "engine/ops/common/picking.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <numeric>

namespace ty::ops {
namespace {

struct AxisRange {
    int axis;
    Dim start;
    Dim end;
    std::int64_t step;

    /// The count on an axis whose length, start or end is open.
    Dim openCount(const Dim& length) const {
        const auto place = [&](const Dim& index) {
            const std::optional<std::int64_t> number = index.number();
            // Exporters write the largest i32 or i64 for "to the end".
            if (number && *number >= std::numeric_limits<std::int32_t>::max())
                return length;
            return index.isNeverNegative() ? minimum(index, length)
                   : number                ? maximum(length + index, 0)
                                           : Dim();
        };
        if (step < 0 || start == Dim(0))
            return step < 0 ? Dim() : floorDivide(place(end) + (step - 1), step);
        const Dim distance = place(end) - (start.isNeverNegative() ? start : place(start));
        return floorDivide(maximum(distance, 0) + (step - 1), step);
    }

    /// The first index and the count, on an axis of this length. The start and the end must be numbers.
    std::pair<std::int64_t, std::int64_t> within(std::int64_t length) const {
        const auto place = [&](const Dim& stated, std::int64_t low) {
            const std::int64_t index = stated.number().value_or(0);
            return std::min(std::max(index < 0 ? index + length : index, low),
                            step > 0 ? length : length - 1);
        };
        const std::int64_t first = place(start, 0);
        const std::int64_t distance = step > 0 ? place(end, 0) - first : first - place(end, -1);
        return distance > 0 ? std::pair(first, (distance - 1) / std::abs(step) + 1)
                            : std::pair<std::int64_t, std::int64_t>();
    }
};

Shape boundsFrom(const NodeContext& context, int port, std::string_view attribute) {
    if (context.has(port))
        return sizesAt(context, port);
    Shape bounds;
    std::ranges::transform(listFrom(context, port, attribute), std::back_inserter(bounds), Dim::ofNumber);
    return bounds;
}

std::vector<AxisRange> sliceRanges(const NodeContext& context) {
    const Shape starts = boundsFrom(context, 1, "starts");
    const Shape ends = boundsFrom(context, 2, "ends");
    Integers listed = listFrom(context, 3, "axes");
    if (listed.empty())
        listed = firstAxes(starts.size());
    const Integers steps = context.has(4) ? integersAt(context, 4) : Integers(starts.size(), 1);
    if (ends.size() != starts.size() || listed.size() != starts.size() || steps.size() != starts.size())
        fail("starts, ends, axes and steps must be equally long, but have {}, {}, {} and {} numbers",
             starts.size(), ends.size(), listed.size(), steps.size());
    if (std::ranges::count(steps, 0) > 0)
        failAt(4, "a step cannot be 0");
    std::vector<AxisRange> ranges;
    for (const int axis : resolveAxes(listed, context.type(0).rank())) {
        const std::size_t at = ranges.size();
        ranges.push_back({axis, starts[at], ends[at], std::clamp(steps[at], -maxElements, maxElements)});
    }
    return ranges;
}

Types inferSlice(const NodeContext& context) {
    TensorType result = context.type(0);
    for (const AxisRange& range : sliceRanges(context)) {
        Dim& dim = result.shape[range.axis];
        dim = dim.isKnown() && range.start.number() && range.end.number() ? range.within(dim.size()).second
                                                                          : range.openCount(dim);
    }
    return {result};
}

std::vector<StridedView> sliceViews(const NodeContext& context) {
    StridedView view{context.extents(0), rowMajorStrides(context.extents(0))};
    for (const AxisRange& range : sliceRanges(context)) {
        const auto [first, count] = range.within(view.extents[range.axis]);
        view.offset += first * view.strides[range.axis];
        view.extents[range.axis] = count;
        view.strides[range.axis] *= count > 1 ? range.step : 1;
    }
    return {view};
}

void linkSlice(ChannelLinks& links) {
    const std::vector<AxisRange> ranges = sliceRanges(links.context());
    links.tieAxes(0, 0, [&](int axis) { return std::ranges::count(ranges, axis, &AxisRange::axis) == 0; });
    for (std::size_t entry = 0; entry < ranges.size(); ++entry) {
        const AxisRange& range = ranges[entry];
        const ChannelRange whole = links.input(0, range.axis);
        if (range.step != 1 || !range.start.number() || !range.end.number() || !links.context().has(1))
            continue;
        const auto [first, count] = range.within(whole.count);
        links.tie(whole.part(first, count), links.output(0, range.axis));
        links.countInPort(whole.part(0, first), 1, entry);
        if (range.end.size() <= whole.count)
            links.countInPort(whole.part(0, first + count), 2, entry);
    }
}

/// Without stated lengths, the parts are equal, except that the last may be shorter.
Shape partLengths(const NodeContext& context) {
    const Dim& whole = context.shape(0)[axisOf(context)];
    const std::int64_t parts = context.node().outputCount();
    if (context.has(1) && !context.constant(1)) {
        const Shape lengths = checkedShape(sizesAt(context, 1));
        return std::ssize(lengths) == parts ? lengths : Shape(parts);
    }
    const Integers stated = listFrom(context, 1, "split");
    const auto* count = context.find<std::int64_t>("num_outputs");
    if (count && !stated.empty())
        fail("give either the number of parts or their lengths, not both");
    if (const std::int64_t wanted = count ? *count : std::ssize(stated);
        (count || wanted > 0) && wanted != parts)
        fail("it is to give {} parts, but has {} outputs", wanted, parts);
    if (!stated.empty()) {
        const Shape lengths = checkedShape(stated);
        if (whole.conflictsWith(std::reduce(stated.begin(), stated.end())))
            fail("parts of [{}] do not add up to {}", formatAttribute(stated), whole.size());
        return lengths;
    }
    if (!whole.isKnown())
        return Shape(parts);
    const std::int64_t each = (whole.size() + parts - 1) / parts;
    if (each * (parts - 1) > whole.size())
        fail("an axis of {} does not split into {} parts", whole.size(), parts);
    Shape lengths(parts, each);
    lengths.back() = whole.size() - each * (parts - 1);
    return lengths;
}

Types inferParts(const NodeContext& context) {
    Types parts;
    for (const Dim& length : partLengths(context))
        parts.emplace_back(context.type(0)).shape[axisOf(context)] = length;
    return parts;
}

std::vector<StridedView> splitViews(const NodeContext& context) {
    const int axis = axisOf(context);
    StridedView next{context.extents(0), rowMajorStrides(context.extents(0))};
    std::vector<StridedView> views;
    for (const Dim& length : partLengths(context)) {
        next.extents[axis] = length.size();
        views.push_back(next);
        next.offset += length.size() * next.strides[axis];
    }
    return views;
}

/// Parts without stated lengths must stay equal, so they all lose the same positions.
void linkSplit(ChannelLinks& links) {
    const NodeContext& context = links.context();
    const int cut = axisOf(context);
    std::int64_t offset = 0;
    for (int port = 0; port < context.node().outputCount(); ++port) {
        const ChannelRange piece = links.output(port, cut);
        links.tieAxes(0, port, [&](int axis) { return axis != cut; });
        links.tie(links.input(0, cut).part(offset, piece.count), piece);
        offset += piece.count;
        if (context.has(1))
            links.countInPort(piece, 1, port);
        else if (context.find<Integers>("split"))
            links.countInAttribute(piece, "split", port);
        else
            links.tie(piece, links.output(0, cut));
    }
}

int partCount(const Graph& graph, const Node& node) {
    constexpr std::int64_t mostParts = 1024;
    std::int64_t count = 0;
    if (const auto* stated = attributeOf<std::int64_t>(node, "num_outputs"))
        count = *stated;
    else if (const auto* listed = attributeOf<Integers>(node, "split"))
        count = std::ssize(*listed);
    else if (const Tensor* lengths = graph.boundTensor(node, 1))
        count = lengths->size();
    return count < 1 || count > mostParts ? 0 : static_cast<int>(count);
}

} // namespace

void addSlicing(Registry& registry) {
    constexpr int rangesAsInputs = 10;
    const auto oldList = [](std::string name, std::string label) {
        return inOpsets({.last = rangesAsInputs - 1},
                        listAttribute(std::move(name), std::move(label), "As the input of that name."));
    };
    registry.add(viewing(
        {
            .type = "Slice",
            .traits = {.onlyMovesData = true, .isShapeArithmetic = true},
            .title = "Slice",
            .namePrefix = "slice",
            .category = Category::Select,
            .aliases = {"Narrow", "crop", "flip"},
            .help = "Takes a range of each listed axis, as Python does: negative places count from the end, "
                    "the end is left out, and a negative step goes backwards.",
            .inputs = {{"X"},
                       portFrom(rangesAsInputs,
                                takingExpressions(settingPort("starts", Tensor::fromIntegers({0})))),
                       portFrom(rangesAsInputs,
                                takingExpressions(settingPort("ends", Tensor::fromIntegers({1})))),
                       portFrom(rangesAsInputs, settingPort("axes", Tensor::fromIntegers({-1}))),
                       portFrom(rangesAsInputs, settingPort("steps"))},
            .attributes = {oldList("starts", "Starts"), oldList("ends", "Ends"), oldList("axes", "Axes")},
            .infer = inferSlice,
            .channels = linkSlice,
        },
        sliceViews));
    registry.add(viewing(
        {
            .type = "Split",
            .traits = {.onlyMovesData = true},
            .title = "Split",
            .namePrefix = "split",
            .category = Category::Select,
            .aliases = {"chunk"},
            .help = "Cuts a tensor along an axis: into a number of equal parts, or into parts of the given "
                    "lengths.",
            .inputs = {{"X"}, portFrom(13, takingExpressions(settingPort("lengths")))},
            .outputs = {{.name = "parts", .variadic = true}},
            .attributes = {startingAs(std::int64_t{1}, axisAttribute(0)),
                           {.name = "num_outputs",
                            .label = "Parts",
                            .initial = std::int64_t{2},
                            .opsets = {.first = 18},
                            .help = "The last may be shorter. Empty when lengths are given."},
                           inOpsets({.last = 12}, listAttribute("split", "Lengths", "Equal, if empty."))},
            .infer = inferParts,
            .outputCount = partCount,
            .channels = linkSplit,
        },
        splitViews));
}

} // namespace ty::ops
