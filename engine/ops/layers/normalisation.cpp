// Normalisation by each sample's own statistics. The operators differ in which elements share the statistics.

#include "engine/ops/common/normalisation.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <cmath>

namespace ty::ops {
namespace {

/// Before this opset, a group norm had one scale and bias per group instead of per channel.
constexpr int perChannelGroupNormOpset = 21;

bool normalisesTrailingAxes(const NodeContext& context) {
    return context.definition().attribute("axis") != nullptr;
}

/// The number of scale values of a group or instance norm.
Dim scaleCount(const NodeContext& context) {
    requireChannels(context, 0);
    const Dim& channels = context.shape(0)[1];
    if (!context.node().is("GroupNormalization"))
        return channels;
    const std::int64_t groups = positive(context, "num_groups");
    if (channels.isKnown() && channels.size() % groups != 0)
        fail("{} channels do not divide into {} groups", channels.size(), groups);
    return context.node().opset < perChannelGroupNormOpset ? Dim(groups) : channels;
}

Types inferNormalisation(const NodeContext& context) {
    requireFloat(context);
    requireOneElementType(context);
    const Shape& shape = context.shape(0);
    for (const int port : {1, 2}) {
        if (context.has(port) && !normalisesTrailingAxes(context))
            requireVector(context, port, scaleCount(context), "channels");
        else if (context.has(port) && !std::ranges::equal(broadcast(shape, context.shape(port)), shape,
                                                          std::not_fn(&Dim::conflictsWith)))
            failAt(port, "{} of {} is larger than the input, {}", context.definition().inputName(port),
                   toString(context.shape(port)), toString(shape));
    }
    TensorType statistics{ElementType::F32, shape};
    if (normalisesTrailingAxes(context))
        std::fill(statistics.shape.begin() + axisOf(context), statistics.shape.end(), Dim(1));
    return {context.type(0), statistics, statistics};
}

std::vector<ParameterSpec> normalisationParameters(const NodeContext& context) {
    Extents extents;
    if (normalisesTrailingAxes(context)) {
        for (int axis = axisOf(context); axis < context.type(0).rank(); ++axis)
            extents.push_back(fixedSize(context, axis, "features"));
    } else {
        const Dim count = scaleCount(context);
        extents = {count.isKnown() ? count.size() : fixedSize(context, 1, "channels")};
    }
    std::vector<ParameterSpec> specs{{1, extents, 1}, {2, extents}};
    specs.resize(context.definition().inputs.size() - 1);
    return specs;
}

/// Visits the input in order, with the offsets of its scale and bias.
StridedWalk<2> affineWalk(const NodeContext& context) {
    const Extents extents = context.extents(0);
    if (normalisesTrailingAxes(context)) {
        const auto stridesAt = [&](int port) {
            return broadcastStrides(context.has(port) ? context.extents(port) : Extents(), extents.size());
        };
        return {extents, {stridesAt(1), stridesAt(2)}};
    }
    const std::int64_t scales = scaleCount(context).size();
    const Extents strides{0, 1, 0};
    return {
        {extents[0], scales, elementCount(std::span(extents).subspan(1)) / std::max<std::int64_t>(scales, 1)},
        {strides, strides}};
}

class Normaliser {
public:
    struct Statistics {
        double mean = 0;
        double inverseDeviation = 0;
    };

    explicit Normaliser(const NodeContext& context)
        : runs_(normalisedRuns(context)),
          walk_(affineWalk(context)),
          epsilon_(context.real("epsilon")),
          centres_(!context.node().is("RMSNormalization")),
          statistics_(runs_.count) {}

    void forward(const FloatBuffers& buffers) {
        const FloatReader x = buffers.in(0);
        measure(x);
        forEachElement([&, scale = buffers.in(1), bias = buffers.in(2),
                        y = buffers.out()](std::int64_t at, std::int64_t run, const auto& affine) {
            y.set(at, normalised(x[at], run) * scale[affine[0]] + (bias ? bias[affine[1]] : 0));
        });
        for (std::size_t run = 0; run < statistics_.size(); ++run) {
            if (auto* means = buffers.raw.out<float>(1))
                means[run] = static_cast<float>(statistics_[run].mean);
            if (auto* inverses = buffers.raw.out<float>(2))
                inverses[run] = static_cast<float>(statistics_[run].inverseDeviation);
        }
    }

    /// `shifts` is scratch space. For each run it receives the mean of gradOutput × scale, and the mean of
    /// that times the normalised input.
    void backward(const FloatBackwardBuffers& buffers, std::vector<std::array<double, 2>>& shifts) {
        const FloatReader x = buffers.in(0);
        measure(x);
        std::ranges::fill(shifts, std::array<double, 2>{});
        forEachElement([&](std::int64_t at, std::int64_t run, const auto& affine) {
            const double gradOutput = buffers.gradOutput()[at];
            const double share = gradOutput * buffers.in(1)[affine[0]] / static_cast<double>(runs_.length);
            shifts[run][0] += centres_ ? share : 0;
            shifts[run][1] += share * normalised(x[at], run);
            if (buffers.gradient(1))
                buffers.gradient(1).add(affine[0], gradOutput * normalised(x[at], run));
            if (buffers.gradient(2))
                buffers.gradient(2).add(affine[1], gradOutput);
        });
        if (!buffers.gradient(0))
            return;
        forEachElement([&](std::int64_t at, std::int64_t run, const auto& affine) {
            const double scaled = buffers.gradOutput()[at] * buffers.in(1)[affine[0]];
            buffers.gradient(0).set(at,
                                    statistics_[run].inverseDeviation *
                                        (scaled - shifts[run][0] - normalised(x[at], run) * shifts[run][1]));
        });
    }

private:
    double normalised(double x, std::int64_t run) const {
        return (x - statistics_[run].mean) * statistics_[run].inverseDeviation;
    }

    void measure(const FloatReader& x) {
        const auto length = static_cast<double>(runs_.length);
        forEachIndex(runs_.count, runs_.count * runs_.length > leastParallelElements, [&](std::int64_t run) {
            const auto places = std::views::iota(run * runs_.length, (run + 1) * runs_.length);
            double sum = 0;
            for (const std::int64_t at : places)
                sum += x[at];
            const double mean = centres_ ? sum / length : 0;
            double squares = 0;
            for (const std::int64_t at : places)
                squares += (x[at] - mean) * (x[at] - mean);
            statistics_[run] = {mean, 1 / std::sqrt(squares / length + epsilon_)};
        });
    }

    template <class Visit>
    void forEachElement(const Visit& visit) const {
        std::int64_t at = 0;
        std::int64_t run = 0;
        walk_.run([&](const auto& affine) {
            visit(at, run, affine);
            run += ++at == (run + 1) * runs_.length ? 1 : 0;
        });
    }

    NormalisedRuns runs_;
    StridedWalk<2> walk_;
    double epsilon_;
    bool centres_;
    std::vector<Statistics> statistics_;
};

/// The groups of a group norm all lose the same positions, so that their number stays.
void linkNormalisation(ChannelLinks& links) {
    const NodeContext& context = links.context();
    if (normalisesTrailingAxes(context))
        return linkElementwise(links);
    const ChannelRange channels = links.input(0, 1);
    links.tie(channels, links.output(0, 1));
    if (const auto* groups = context.find<std::int64_t>("num_groups")) {
        const ChannelRange positions = channels.repeatingEvery(channels.count / *groups);
        links.tie(positions, positions);
    }
    for (const int port : {1, 2}) {
        if (links.input(port, 0).count == channels.count)
            links.tie(channels, links.input(port, 0));
    }
}

Operator normalising(Operator definition) {
    definition.namePrefix = "norm";
    definition.category = Category::Normalise;
    definition.attributes.push_back(realAttribute("epsilon", "Epsilon", 1e-5F, "Added to the variance."));
    definition.infer = inferNormalisation;
    definition.kernel = [](const NodeContext& context) {
        return onFloats(context.element(),
                        [normaliser = Normaliser(context)](const FloatBuffers& buffers) mutable {
                            normaliser.forward(buffers);
                        });
    };
    definition.flops = flopsPerInputElement(7);
    definition.parameters = normalisationParameters;
    definition.channels = linkNormalisation;
    definition.gradient = [](GradientBuilder& builder) {
        builder.giveByKernel(builder.wantedPorts(), {.inputs = {0, 1}});
    };
    definition.backward = [](const NodeContext& context) {
        return backwardOnFloats(
            context.element(),
            [normaliser = Normaliser(context),
             shifts = std::vector<std::array<double, 2>>(normalisedRuns(context).count)](
                const FloatBackwardBuffers& buffers) mutable { normaliser.backward(buffers, shifts); });
    };
    return definition;
}

Kernel unitLengthKernel(const NodeContext& context) {
    return onFloats(context.element(), [split = splitAtAxis(context.extents(0), axisOf(context)),
                                        squares = context.integer("p") == 2](const FloatBuffers& buffers) {
        for (std::int64_t line = 0; line < split.lineCount(); ++line) {
            double total = 0;
            for (std::int64_t at = 0; at < split.length; ++at) {
                const double x = buffers.in(0)[split.offset(line, at)];
                total += squares ? x * x : std::abs(x);
            }
            const double length = squares ? std::sqrt(total) : total;
            for (std::int64_t at = 0; at < split.length; ++at)
                buffers.out().set(split.offset(line, at),
                                  length == 0 ? 0 : buffers.in(0)[split.offset(line, at)] / length);
        }
    });
}

} // namespace

NormalisedRuns normalisedRuns(const NodeContext& context) {
    const Extents extents = context.extents(0);
    const std::span all(extents);
    if (context.node().is("GroupNormalization"))
        return {extents[0] * context.integer("num_groups"),
                elementCount(all.subspan(1)) / context.integer("num_groups")};
    const int first = normalisesTrailingAxes(context) ? axisOf(context) : 2;
    return {elementCount(all.first(first)), elementCount(all.subspan(first))};
}

void addNormalisation(Registry& registry) {
    const AttributeSpec firstAxis =
        integerAttribute("axis", "From axis", -1, "This axis and those after it are normalised together.");
    const AttributeSpec stash =
        integerAttribute("stash_type", "", 1, "Unused, since statistics have at least f32's precision.");
    const Traits overTrailingAxes{
        .layer = LayerKind::Normalisation,
        .mixesAlong = [](const NodeContext& context, int axis) { return axis >= axisOf(context); }};
    const std::vector<InputPort> scaled{{"X"}, parameterPort("scale"), parameterPort("bias")};
    registry.add(normalising({
        .type = "LayerNormalization",
        .traits = overTrailingAxes,
        .title = "Layer norm",
        .aliases = {"LayerNorm"},
        .help = "Gives the last axes a mean of 0 and a variance of 1, and then a learned scale and bias.",
        .inputs = {scaled[0], scaled[1], optionalPort(scaled[2])},
        .outputs = {{"Y"}, {"mean", true, true}, {"inverse deviation", true, true}},
        .attributes = {firstAxis, stash},
        .stepKind = "layer_normalization",
    }));
    registry.add(normalising({
        .type = "RMSNormalization",
        .opsets = {.first = 23},
        .traits = overTrailingAxes,
        .title = "RMS norm",
        .aliases = {"RMSNorm"},
        .help = "Divides the last axes by their root mean square, and multiplies by a learned scale.",
        .inputs = {scaled[0], scaled[1]},
        .attributes = {firstAxis, stash},
        .stepKind = "layer_normalization",
    }));
    registry.add(normalising({
        .type = "GroupNormalization",
        .traits = {.layer = LayerKind::Normalisation},
        .title = "Group norm",
        .aliases = {"GroupNorm"},
        .help = "Normalises each group of channels of each sample, and gives each channel a learned scale "
                "and bias.",
        .inputs = scaled,
        .attributes = {{.name = "num_groups",
                        .label = "Groups",
                        .initial = std::int64_t{1},
                        .help = "They must divide the channels."},
                       stash},
        .stepKind = "group_normalization",
    }));
    registry.add(normalising({
        .type = "InstanceNormalization",
        .traits = {.layer = LayerKind::Normalisation},
        .title = "Instance norm",
        .aliases = {"InstanceNorm2d"},
        .help = "Normalises each channel of each sample, and gives it a learned scale and bias.",
        .inputs = scaled,
        .stepKind = "group_normalization",
    }));
    AttributeSpec order = integerAttribute("p", "Norm", 2, "Which length is meant.");
    order.choices = {{std::int64_t{1}, "L1"}, {std::int64_t{2}, "L2"}};
    registry.add({
        .type = "LpNormalization",
        .traits = {.layer = LayerKind::Normalisation,
                   .mixesAlong = [](const NodeContext& context,
                                    int axis) { return axis == axisOf(context); }},
        .title = "Unit length",
        .namePrefix = "unit",
        .category = Category::Normalise,
        .aliases = {"Normalize"},
        .help = "Divides each vector along an axis by its length. A vector of zeros stays as it is.",
        .inputs = {{"X"}},
        .attributes = {axisAttribute(-1), order},
        .infer =
            [](const NodeContext& context) {
                axisOf(context);
                return sameFloats(context);
            },
        .kernel = unitLengthKernel,
        .flops = flopsPerInputElement(3),
        .channels = linkSameAxes,
        .lacksGradient = true,
    });
}

} // namespace ty::ops
