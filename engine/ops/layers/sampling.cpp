// Operators that sample an image at coordinates computed at run time.

#include "engine/ops/common/convolution.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/resampling.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

constexpr std::size_t maxSampledAxes = 3;

/// The interpolation taps of one coordinate along one axis. Taps outside the input are left out.
struct Neighbours {
    std::array<Tap, 4> taps{};
    std::size_t count = 0;

    void addIfInside(double index, double length, double weight) {
        if (index >= 0 && index < length)
            taps.at(count++) = {static_cast<std::int64_t>(index), weight};
    }
};

/// The taps for linear interpolation. Values outside the axis count as zero.
Neighbours linearNeighbours(double place, std::int64_t length) {
    Neighbours found;
    for (const double index : {std::floor(place), std::floor(place) + 1})
        found.addIfInside(index, static_cast<double>(length), 1 - std::abs(place - index));
    return found;
}

/// The weighted sum over the neighbours along each of the plane's axes.
double sampleAt(const FloatReader& input, std::int64_t plane, std::span<const std::int64_t> sides,
                std::span<const Neighbours> around) {
    if (sides.empty())
        return input[plane];
    double sum = 0;
    for (const Tap& tap : std::span(around[0].taps).first(around[0].count))
        sum +=
            tap.weight * sampleAt(input, plane * sides[0] + tap.index, sides.subspan(1), around.subspan(1));
    return sum;
}

/// The transpose of sampleAt(): adds `amount` to the neighbours, by their weights.
void spreadAt(const FloatWriter& target, std::int64_t plane, std::span<const std::int64_t> sides,
              std::span<const Neighbours> around, double amount) {
    if (sides.empty())
        return target.add(plane, amount);
    for (const Tap& tap : std::span(around[0].taps).first(around[0].count))
        spreadAt(target, plane * sides[0] + tap.index, sides.subspan(1), around.subspan(1),
                 amount * tap.weight);
}

/// The derivative of cubicWeight() by the distance.
double cubicSlope(double distance, double a) {
    const double d = std::abs(distance);
    const double slope = d <= 1  ? (3 * (a + 2) * d - 2 * (a + 3)) * d
                         : d < 2 ? a * ((3 * d - 10) * d + 8)
                                 : 0;
    return distance < 0 ? -slope : slope;
}

Types inferGridSample(const NodeContext& context) {
    requireFloat(context);
    requireTypeOf(context, 1, 0);
    requireChannels(context, 1);
    const Shape& input = context.shape(0);
    if (input.size() - 2 > maxSampledAxes || std::count(input.begin() + 2, input.end(), Dim(0)) > 0)
        failAt(0, "expected one to three spatial axes that are not empty, got {}", toString(input));
    Shape grid(input.size());
    grid.front() = input[0];
    grid.back() = std::ssize(input) - 2;
    requireShape(context, 1, grid);
    TensorType result{context.element(), {input[0], input[1]}};
    result.shape.insert(result.shape.end(), context.shape(1).begin() + 1, context.shape(1).end() - 1);
    return {result};
}

class GridSampler {
public:
    explicit GridSampler(const NodeContext& context)
        : input_(context.extents(0)),
          result_(context.outputExtents()),
          mode_(context.get<std::string>("mode")),
          padding_(context.get<std::string>("padding_mode")),
          margin_(context.flag("align_corners") ? 0 : 0.5) {}

    void operator()(const FloatBuffers& buffers) const {
        const auto sides = std::span(input_).subspan(2);
        const std::int64_t axes = std::ssize(sides);
        const std::int64_t places = elementCount(std::span(result_).subspan(2));
        forEachIndex(input_[0] * places, places * input_[1] > leastParallelElements, [&](std::int64_t point) {
            std::array<Neighbours, maxSampledAxes> around;
            // The grid lists x before y.
            for (std::int64_t axis = 0; axis < axes; ++axis)
                around[axis] = neighboursOf(buffers.in(1)[(point + 1) * axes - 1 - axis],
                                            static_cast<double>(sides[axis]));
            for (std::int64_t channel = 0; channel < input_[1]; ++channel) {
                const std::int64_t plane = point / places * input_[1] + channel;
                buffers.out().set(plane * places + point % places,
                                  sampleAt(buffers.in(0), plane, sides, around));
            }
        });
    }

    void operator()(const FloatBackwardBuffers& buffers) const {
        const std::int64_t places = elementCount(std::span(result_).subspan(2));
        // The places of one sample add to the same pixels, so only the samples run in parallel.
        forEachIndex(input_[0], places * input_[1] > leastParallelElements, [&](std::int64_t sample) {
            for (std::int64_t place = 0; place < places; ++place)
                addGradientsOfPoint(buffers, sample * places + place, places);
        });
    }

private:
    static constexpr double cubicCoefficient = -0.75;

    void addGradientsOfPoint(const FloatBackwardBuffers& buffers, std::int64_t point,
                             std::int64_t places) const {
        const auto sides = std::span(input_).subspan(2);
        const std::int64_t axes = std::ssize(sides);
        const std::int64_t firstPlane = point / places * input_[1];
        const auto inGrid = [&](std::int64_t axis) { return (point + 1) * axes - 1 - axis; };
        const auto gradOutputOf = [&](std::int64_t plane) {
            return buffers.gradOutput()[plane * places + point % places];
        };
        std::array<Neighbours, maxSampledAxes> around;
        for (std::int64_t axis = 0; axis < axes; ++axis)
            around[axis] = neighboursOf(buffers.in(1)[inGrid(axis)], static_cast<double>(sides[axis]));
        for (std::int64_t plane = firstPlane; buffers.gradient(0) && plane < firstPlane + input_[1]; ++plane)
            spreadAt(buffers.gradient(0), plane, sides, around, gradOutputOf(plane));
        for (std::int64_t axis = 0; buffers.gradient(1) && axis < axes; ++axis) {
            std::array<Neighbours, maxSampledAxes> sloped = around;
            sloped[axis] = slopesOf(buffers.in(1)[inGrid(axis)], static_cast<double>(sides[axis]));
            double sum = 0;
            for (std::int64_t plane = firstPlane; plane < firstPlane + input_[1]; ++plane)
                sum += gradOutputOf(plane) * sampleAt(buffers.in(0), plane, sides, sloped);
            buffers.gradient(1).set(inGrid(axis), sum);
        }
    }

    /// The distance from coordinate -1 to coordinate 1, in pixels.
    double spanOf(double length) const { return length - 1 + 2 * margin_; }
    double placeOf(double coordinate, double length) const {
        return (coordinate + 1) / 2 * spanOf(length) - margin_;
    }

    double padded(double place, double length) const {
        if (padding_ == "zeros")
            return place;
        if (padding_ == "reflection" && spanOf(length) > 0)
            place = std::abs(std::remainder(place + margin_, 2 * spanOf(length))) - margin_;
        return std::clamp(place, 0.0, length - 1);
    }

    /// The derivative of padded(). It is zero on the edge too, as in PyTorch.
    double paddedSlope(double place, double length) const {
        if (padding_ == "zeros")
            return 1;
        if (const double inside = padded(place, length); inside <= 0 || inside >= length - 1)
            return 0;
        return padding_ == "reflection" && std::remainder(place + margin_, 2 * spanOf(length)) < 0 ? -1 : 1;
    }

    Neighbours neighboursOf(double coordinate, double length) const {
        const double place = placeOf(coordinate, length);
        if (mode_.ends_with("linear"))
            return linearNeighbours(padded(place, length), static_cast<std::int64_t>(length));
        Neighbours found;
        if (mode_ == "nearest")
            found.addIfInside(std::nearbyint(padded(place, length)), length, 1);
        for (int step = -1; mode_ != "nearest" && step <= 2; ++step)
            found.addIfInside(padded(std::floor(place) + step, length), length,
                              cubicWeight(std::floor(place) + step - place, cubicCoefficient));
        return found;
    }

    /// The taps of neighboursOf(), with each weight's derivative by the coordinate in the place of the
    /// weight.
    Neighbours slopesOf(double coordinate, double length) const {
        const double place = placeOf(coordinate, length);
        const double scale = spanOf(length) / 2;
        Neighbours found;
        if (mode_.ends_with("linear")) {
            const double left = std::floor(padded(place, length));
            const double slope = scale * paddedSlope(place, length);
            found.addIfInside(left, length, -slope);
            found.addIfInside(left + 1, length, slope);
        }
        for (int step = -1; mode_.ends_with("cubic") && step <= 2; ++step)
            found.addIfInside(padded(std::floor(place) + step, length), length,
                              -scale * cubicSlope(std::floor(place) + step - place, cubicCoefficient));
        return found;
    }

    Extents input_;
    Extents result_;
    std::string mode_;
    std::string padding_;
    double margin_; ///< How far -1 and 1 lie outside the centres of the edge pixels.
};

Types inferRoiAlign(const NodeContext& context) {
    requireFloat(context);
    requireShape(context, 0, Shape(4));
    requireTypeOf(context, 1, 0);
    requireShape(context, 1, {{}, 4});
    requireIndices(context, 2);
    requireShape(context, 2, {context.shape(1)[0]});
    return {{context.element(),
             {context.shape(1)[0], context.shape(0)[1], positive(context, "output_height"),
              positive(context, "output_width")}}};
}

class RoiAligner {
public:
    explicit RoiAligner(const NodeContext& context)
        : input_(context.extents(0)),
          result_(context.outputExtents()),
          indexType_(context.element(2)),
          scale_(context.real("spatial_scale")),
          ratio_(static_cast<double>(context.integer("sampling_ratio"))),
          averages_(context.get<std::string>("mode") == "avg"),
          isCentred_(context.node().opset >= 16 &&
                     context.get<std::string>("coordinate_transformation_mode") == "half_pixel") {}

    void operator()(const FloatBuffers& buffers) const {
        for (std::int64_t region = 0; region < result_[0]; ++region) {
            const std::int64_t sample =
                resolveIndex(loadIndex(indexType_, buffers.raw.inputs[2], region), input_[0]);
            const std::array bins{binsAlong(buffers.in(1), region, 0), binsAlong(buffers.in(1), region, 1)};
            forEachIndex(input_[1], true, [&](std::int64_t channel) {
                for (std::int64_t cell = 0, cells = result_[2] * result_[3]; cell < cells; ++cell)
                    buffers.out().set((region * input_[1] + channel) * cells + cell,
                                      pool(buffers.in(0), sample * input_[1] + channel, bins,
                                           {cell / result_[3], cell % result_[3]}));
            });
        }
    }

private:
    struct Bins {
        double start = 0;
        double size = 0;
        std::int64_t samples = 0; ///< The number of samples in each bin.
        std::int64_t length = 0;  ///< The length of the input's axis.

        Neighbours neighbours(std::int64_t bin, std::int64_t sample) const {
            const double place =
                start + size * (static_cast<double>(bin) +
                                (static_cast<double>(sample) + 0.5) / static_cast<double>(samples));
            const auto end = static_cast<double>(length);
            return place < -1 || place > end
                       ? Neighbours()
                       : linearNeighbours(std::min(std::max(place, 0.0), end - 1), length);
        }
    };

    /// A region lists x before y.
    Bins binsAlong(const FloatReader& regions, std::int64_t region, int axis) const {
        constexpr double mostSamples = 1 << 12;
        const double start = regions[4 * region + 1 - axis] * scale_;
        const double extent = regions[4 * region + 3 - axis] * scale_ - start;
        const double size =
            (isCentred_ ? extent : std::max(extent, 1.0)) / static_cast<double>(result_[2 + axis]);
        const double samples = ratio_ > 0 ? ratio_ : std::max(std::ceil(size), 0.0);
        if (std::isnan(samples) || samples > mostSamples)
            fail("region {} is too large to sample, or not a number", region);
        return {start - (isCentred_ ? 0.5 : 0), size, static_cast<std::int64_t>(samples), input_[2 + axis]};
    }

    /// In max mode, ONNX takes the maximum of the individual weighted taps, not of the interpolated samples.
    double pool(const FloatReader& input, std::int64_t plane, const std::array<Bins, 2>& bins,
                std::array<std::int64_t, 2> cell) const {
        const std::int64_t count = bins[0].samples * bins[1].samples;
        double sum = 0;
        double largest = count > 0 ? -HUGE_VAL : 0;
        for (std::int64_t sample = 0; sample < count; ++sample) {
            const Neighbours rows = bins[0].neighbours(cell[0], sample / bins[1].samples);
            const Neighbours columns = bins[1].neighbours(cell[1], sample % bins[1].samples);
            largest = rows.count * columns.count < 4 ? std::max(largest, 0.0) : largest;
            for (const Tap& row : std::span(rows.taps).first(rows.count)) {
                for (const Tap& column : std::span(columns.taps).first(columns.count)) {
                    const double term = row.weight * column.weight *
                                        input[(plane * input_[2] + row.index) * input_[3] + column.index];
                    sum += term;
                    largest = std::max(largest, term);
                }
            }
        }
        return averages_ ? sum / static_cast<double>(std::max<std::int64_t>(count, 1)) : largest;
    }

    Extents input_;
    Extents result_;
    ElementType indexType_;
    double scale_;
    double ratio_;
    bool averages_;
    bool isCentred_;
};

Types inferDeformable(const NodeContext& context) {
    requireFloat(context);
    requireOneElementType(context);
    requireShape(context, 0, Shape(4));
    const TensorType result = convolutionResult(context);
    const std::int64_t groups = positive(context, "offset_group");
    if (const Dim& channels = context.shape(0)[1]; channels.isKnown() && channels.size() % groups != 0)
        fail("{} channels do not divide into {} offset groups", channels.size(), groups);
    const Dim taps = resized(WindowWalk(windowOf(context)).kernelSize(), groups);
    requireShape(context, 2, {result.shape[0], resized(taps, 2), result.shape[2], result.shape[3]});
    requireShape(context, 3, {result.shape[1]});
    requireShape(context, 4, {result.shape[0], taps, result.shape[2], result.shape[3]});
    return {result};
}

class DeformableConvolution {
public:
    explicit DeformableConvolution(const NodeContext& context)
        : window_(windowOf(context)),
          input_(context.extents(0)),
          weights_(context.extents(1)),
          groups_(context.integer("group")),
          offsetGroups_(context.integer("offset_group")),
          taps_(WindowWalk(window_).kernelSize()),
          places_(WindowWalk(window_).outputSize()),
          column_(input_[1] * taps_) {}

    void operator()(const FloatBuffers& buffers) {
        const std::int64_t filters = weights_[0];
        const std::int64_t depth = weights_[1] * taps_;
        for (std::int64_t point = 0; point < input_[0] * places_; ++point) {
            gather(buffers, point / places_, point % places_);
            for (std::int64_t filter = 0; filter < filters; ++filter) {
                double sum = buffers.in(3) ? buffers.in(3)[filter] : 0;
                for (std::int64_t at = 0; at < depth; ++at)
                    sum += buffers.in(1)[filter * depth + at] *
                           column_[filter / (filters / groups_) * depth + at];
                buffers.out().set((point / places_ * filters + filter) * places_ + point % places_, sum);
            }
        }
    }

private:
    void gather(const FloatBuffers& buffers, std::int64_t sample, std::int64_t place) {
        const std::array position{place / window_[1].output.size(), place % window_[1].output.size()};
        for (std::int64_t at = 0; at < std::ssize(column_); ++at) {
            const std::array tap{at % taps_ / window_[1].kernel, at % window_[1].kernel};
            const std::int64_t moved =
                (sample * offsetGroups_ + at / taps_ / (input_[1] / offsetGroups_)) * taps_ + at % taps_;
            std::array<Neighbours, 2> around;
            for (const int axis : {0, 1}) {
                const auto usual = static_cast<double>(window_[axis].start(position[axis]) +
                                                       tap[axis] * window_[axis].dilation);
                around[axis] = linearNeighbours(usual + buffers.in(2)[(2 * moved + axis) * places_ + place],
                                                input_[2 + axis]);
            }
            column_[at] = sampleAt(buffers.in(0), sample * input_[1] + at / taps_,
                                   std::span(input_).subspan(2), around) *
                          (buffers.in(4) ? buffers.in(4)[moved * places_ + place] : 1);
        }
    }

    Window window_;
    Extents input_;
    Extents weights_;
    std::int64_t groups_;
    std::int64_t offsetGroups_;
    std::int64_t taps_;
    std::int64_t places_;
    /// The sampled value of every channel and tap, for one output position.
    std::vector<double> column_;
};

template <class Sampler>
Operator sampling(Operator definition) {
    definition.category = Category::Vision;
    definition.kernel = [](const NodeContext& context) {
        return onFloats(context.element(), Sampler(context));
    };
    definition.lacksGradient = !definition.gradient;
    return definition;
}

} // namespace

void addSampling(Registry& registry) {
    registry.add(sampling<GridSampler>({
        .type = "GridSample",
        .title = "Grid sample",
        .namePrefix = "sample",
        .aliases = {"warp"},
        .help = "Reads a picture at the places of a grid, whose coordinates run from -1 to 1, x first.",
        .inputs = {{"X"}, {"grid"}},
        .attributes = {choiceAttribute("mode", "Mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"},
                                       "The last two are the names before opset 20."),
                       choiceAttribute("padding_mode", "Outside", {"zeros", "border", "reflection"},
                                       "What lies beyond the edges."),
                       flagAttribute("align_corners", "Align corners", false,
                                     "-1 and 1 are the centres of the edge pixels, not their rims.")},
        .infer = inferGridSample,
        .gradient = [](GradientBuilder& builder) { builder.giveByKernel({0, 1}, {.inputs = {0, 1}}); },
        .backward =
            [](const NodeContext& context) {
                return backwardOnFloats(context.element(), GridSampler(context));
            },
    }));
    registry.add(sampling<RoiAligner>({
        .type = "RoiAlign",
        .title = "Region align",
        .namePrefix = "regions",
        .aliases = {"roi_align", "RoiPooling"},
        .help = "Pools each region (x1, y1, x2, y2) of the sample that it names to a fixed size.",
        .inputs = {{"X"}, {"regions"}, {"samples"}},
        .attributes = {integerAttribute("output_height", "Height", 1, "Of the result."),
                       integerAttribute("output_width", "Width", 1, "Of the result."),
                       choiceAttribute("mode", "Mode", {"avg", "max"}, "How a bin's samples are combined."),
                       integerAttribute("sampling_ratio", "Samples", 0,
                                        "Along each side of a bin. 0 takes one sample for each pixel."),
                       realAttribute("spatial_scale", "Scale", 1,
                                     "From the regions' coordinates to the input's."),
                       inOpsets({.first = 16}, choiceAttribute("coordinate_transformation_mode", "Mapping",
                                                               {"half_pixel", "output_half_pixel"},
                                                               "The second is that of older opsets."))},
        .infer = inferRoiAlign,
    }));
    std::vector<AttributeSpec> attributes = plainConvolutionAttributes();
    std::erase_if(attributes, [](const AttributeSpec& spec) { return spec.name == "auto_pad"; });
    attributes.push_back(integerAttribute("offset_group", "Offset groups", 1,
                                          "Each group of channels has offsets of its own."));
    registry.add(sampling<DeformableConvolution>({
        .type = "DeformConv",
        .title = "Deformable convolution",
        .namePrefix = "deform",
        .help = "A convolution over two axes, each of whose taps is moved by an offset and scaled by a mask.",
        .inputs = {{"X"},
                   parameterPort("weight"),
                   {"offsets"},
                   optionalPort(parameterPort("bias")),
                   optionalPort({"mask"})},
        .attributes = attributes,
        .infer = inferDeformable,
        .flops = [](const NodeContext& context) { return convolutionFlops(context); },
        .stepKind = "convolution",
    }));
}

} // namespace ty::ops
