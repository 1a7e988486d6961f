#include "engine/ops/common/floats.h"
#include "engine/ops/common/resampling.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

/// The result's sizes follow only where all are given, and are used as they are.
TensorType resizedByExpressions(const NodeContext& context) {
    constexpr int sizesPort = 3;
    const Shape unknown(context.shape(0).size());
    const Shape sizes = context.has(sizesPort) ? checkedShape(sizesAt(context, sizesPort)) : Shape();
    const bool areUsed = sizes.size() == unknown.size() && !context.find<Integers>("axes") &&
                         context.get<std::string>("keep_aspect_ratio_policy") == "stretch";
    return {context.element(), areUsed ? sizes : unknown};
}

Types inferResize(const NodeContext& context) {
    if (!isFloat(context.element()) && context.get<std::string>("mode") != "nearest")
        requireNumeric(context);
    for (int port = 1; port < context.node().inputCount(); ++port) {
        if (context.has(port) && !context.constant(port))
            return {resizedByExpressions(context)};
    }
    TensorType result{context.element()};
    for (const ResizedAxis& axis : resizedAxes(context))
        result.shape.push_back(axis.output);
    return {result};
}

/// Resizes one row of the last axis at a time. Each output row is a weighted sum of resampled input rows.
class Resizer {
public:
    explicit Resizer(const NodeContext& context) : strides_(rowMajorStrides(context.extents(0))) {
        for (const ResizedAxis& axis : resizedAxes(context))
            taps_.push_back(tapsAlong(context, axis));
        const Extents extents = context.outputExtents();
        rows_ = elementCount(std::span(extents).first(extents.size() - 1));
    }

    std::int64_t rows() const { return rows_; }
    std::int64_t width() const { return std::ssize(taps_.back()); }

    /// Calls `visit(resultOffset, inputOffset, weight)` for each term of a row.
    template <class Visit>
    void forEachTerm(std::int64_t row, const Visit& visit) const {
        forEachSourceRow(row, taps_.size() - 1, 0, 1, [&](std::int64_t start, double weight) {
            for (std::int64_t at = row * width(); const std::vector<Tap>& taps : taps_.back()) {
                for (const Tap& tap : taps)
                    visit(at, start + tap.index, weight * tap.weight);
                ++at;
            }
        });
    }

    bool isOutside(std::int64_t offset) const {
        for (const auto& places : taps_ | std::views::reverse) {
            if (places[offset % std::ssize(places)].empty())
                return true;
            offset /= std::ssize(places);
        }
        return false;
    }

private:
    template <class Visit>
    void forEachSourceRow(std::int64_t row, std::size_t axesLeft, std::int64_t start, double weight,
                          const Visit& visit) const {
        if (axesLeft == 0) {
            visit(start, weight);
            return;
        }
        const auto& places = taps_[axesLeft - 1];
        for (const Tap& tap : places[row % std::ssize(places)])
            forEachSourceRow(row / std::ssize(places), axesLeft - 1,
                             start + tap.index * strides_[axesLeft - 1], weight * tap.weight, visit);
    }

    Extents strides_;
    std::vector<std::vector<std::vector<Tap>>> taps_;
    std::int64_t rows_ = 0;
};

Kernel floatResizeKernel(const NodeContext& context) {
    return onFloats(context.element(), [resizer = Resizer(context)](const FloatBuffers& buffers) {
        const FloatReader input = buffers.in(0);
        const FloatWriter result = buffers.out();
        forEachIndex(resizer.rows(), resizer.rows() * resizer.width() > leastParallelElements,
                     [&](std::int64_t row) {
                         for (std::int64_t at = row * resizer.width(); at < (row + 1) * resizer.width(); ++at)
                             result.set(at, 0);
                         resizer.forEachTerm(row, [&](std::int64_t to, std::int64_t from, double weight) {
                             result.add(to, weight * input[from]);
                         });
                     });
    });
}

/// Nearest mode copies elements, which keeps large integers exact. The other modes round their results.
Kernel integerResizeKernel(const NodeContext& context) {
    return
        [resizer = Resizer(context), element = context.element(),
         copies = context.get<std::string>("mode") == "nearest",
         sums = std::vector<double>(context.outputExtents().back())](const KernelBuffers& buffers) mutable {
            const std::size_t size = bytesOf(element);
            for (std::int64_t row = 0; row < resizer.rows(); ++row) {
                std::ranges::fill(sums, 0);
                resizer.forEachTerm(row, [&](std::int64_t to, std::int64_t from, double weight) {
                    if (copies)
                        std::copy_n(buffers.inputs[0] + from * size, size, buffers.outputs[0] + to * size);
                    else
                        sums[to % resizer.width()] += weight * loadElement(element, buffers.inputs[0], from);
                });
                for (std::int64_t at = 0; !copies && at < resizer.width(); ++at)
                    storeElement(element, buffers.outputs[0], row * resizer.width() + at,
                                 std::nearbyint(sums[at]));
            }
        };
}

Kernel resizeKernel(const NodeContext& context) {
    Kernel inside = (isFloat(context.element()) ? floatResizeKernel : integerResizeKernel)(context);
    if (context.get<std::string>("coordinate_transformation_mode") != "tf_crop_and_resize")
        return inside;
    return [inside, resizer = Resizer(context), element = context.element(),
            fill = context.real("extrapolation_value")](const KernelBuffers& buffers) {
        inside(buffers);
        for (std::int64_t at = 0; at < resizer.rows() * resizer.width(); ++at) {
            if (resizer.isOutside(at))
                storeElement(element, buffers.outputs[0], at, fill);
        }
    };
}

BackwardKernel resizeBackward(const NodeContext& context) {
    return backwardOnFloats(
        context.element(), [resizer = Resizer(context)](const FloatBackwardBuffers& buffers) {
            for (std::int64_t row = 0; row < resizer.rows(); ++row)
                resizer.forEachTerm(row, [&](std::int64_t to, std::int64_t from, double weight) {
                    buffers.gradient().add(from, weight * buffers.gradOutput()[to]);
                });
        });
}

std::vector<AttributeSpec> resizeAttributes() {
    std::vector<AttributeSpec> specs{
        choiceAttribute("coordinate_transformation_mode", "Mapping",
                        {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                         "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"},
                        "Where a place of the result lies in the input."),
        choiceAttribute("nearest_mode", "Rounding",
                        {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"},
                        "Which element is the nearest."),
        realAttribute("cubic_coeff_a", "Cubic a", -0.75F, "TensorFlow uses -0.5."),
        flagAttribute("exclude_outside", "", false, "Neighbours outside the input count for nothing."),
        realAttribute("extrapolation_value", "", 0, "What a crop gives outside the input.")};
    for (AttributeSpec& spec : specs)
        spec.opsets.first = 11;
    specs.insert(specs.begin(), choiceAttribute("mode", "Mode", {"nearest", "linear", "cubic"},
                                                "How neighbours are combined."));
    specs.insert(specs.end(),
                 {inOpsets({.first = 18}, flagAttribute("antialias", "Antialias", false,
                                                        "Averages all that a shrunken element covers.")),
                  inOpsets({.first = 18},
                           startingAs(Integers{2, 3},
                                      listAttribute("axes", "Axes",
                                                    "Those that scales or sizes are for. All, if empty."))),
                  inOpsets({.first = 18}, choiceAttribute("keep_aspect_ratio_policy", "Aspect",
                                                          {"stretch", "not_larger", "not_smaller"},
                                                          "With sizes, whether all axes share one scale."))});
    return specs;
}

void linkResize(ChannelLinks& links) {
    constexpr int sizesPort = 3;
    const NodeContext& context = links.context();
    if (context.type(0).rank() < 3)
        return;
    links.tie(links.input(0, 1), links.output(0, 1));
    if (!context.has(sizesPort) || context.elements(sizesPort).empty())
        return;
    const auto* listed = context.find<Integers>("axes");
    const int rank = context.type(0).rank();
    for (std::size_t entry = 0; const int axis : resolveAxes(listed ? *listed : firstAxes(rank), rank))
        links.countInPort(links.output(0, axis), sizesPort, entry++);
}

Operator resizing(Operator definition) {
    definition.namePrefix = "resize";
    definition.category = Category::Vision;
    definition.infer = inferResize;
    definition.kernel = resizeKernel;
    definition.channels = linkResize;
    definition.summary = [](const NodeContext& context) { return context.get<std::string>("mode"); };
    definition.gradient = byKernel({});
    definition.backward = resizeBackward;
    definition.stepKind = "resampling";
    return definition;
}

} // namespace

void addResize(Registry& registry) {
    InputPort region = optionalPort(settingPort("region"));
    region.literalType = ElementType::F32;
    registry.add(resizing({
        .type = "Resize",
        .title = "Resize",
        .aliases = {"interpolate", "Upsampling2d", "ResizeBilinear"},
        .help =
            "Enlarges or shrinks axes, by scales or to sizes. In opset 10, the scales are its second input.",
        .inputs = {{"X"},
                   region,
                   portFrom(11, takingExpressions(settingPort(
                                    "scales", Tensor::fromValues(ElementType::F32, {2}, {2, 2})))),
                   portFrom(11, takingExpressions(settingPort("sizes")))},
        .attributes = resizeAttributes(),
    }));
    // Upsample shares Resize's code, which reads all these attributes. Only `mode` exists in Upsample's
    // opsets, so the others are hidden.
    std::vector<AttributeSpec> attributes = resizeAttributes();
    std::for_each(attributes.begin() + 1, attributes.end(), [](AttributeSpec& spec) { spec.label.clear(); });
    attributes.push_back({.name = "scales",
                          .label = "Scales",
                          .kind = AttributeKind::RealList,
                          .opsets = {.last = 8},
                          .help = "As the input of that name."});
    registry.add(resizing({
        .type = "Upsample",
        .opsets = {.last = 9},
        .title = "Upsample",
        .help = "The older form of Resize.",
        .inputs = {{"X"},
                   portFrom(9, takingExpressions(settingPort(
                                   "scales", Tensor::fromValues(ElementType::F32, {4}, {1, 1, 2, 2}))))},
        .attributes = attributes,
    }));
}

} // namespace ty::ops
