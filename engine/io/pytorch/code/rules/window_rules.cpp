// Convolutions, pools and resampling.

#include "engine/io/pytorch/code/rules/rules.h"
#include "engine/ops/common/resampling.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/common/window.h"

#include <algorithm>
#include <cmath>

namespace ty::pytorch {
namespace {

using ops::WindowAxis;

Integers eachOf(const ops::Window& window, std::int64_t WindowAxis::* setting) {
    Integers values;
    std::ranges::transform(window, std::back_inserter(values), setting);
    return values;
}

Expr settingOf(const ops::Window& window, std::int64_t WindowAxis::* setting) {
    return perAxis(eachOf(window, setting));
}

bool padsToSame(const NodeWriter& writer) {
    return writer.context().get<std::string>("auto_pad").starts_with("SAME");
}

/// The window with its padding in numbers, also on axes whose sizes are open.
ops::Window paddedWindowOf(const NodeWriter& writer) {
    writer.requireType();
    ops::Window window = ops::windowOf(writer.context());
    for (WindowAxis& axis : window) {
        if (axis.input.isKnown() || !padsToSame(writer))
            continue;
        if (axis.stride != 1)
            fail("same padding with a stride depends on a size that is open; fix that size, or give explicit "
                 "pads");
        const std::int64_t total = axis.span() - 1;
        const bool isUpper = writer.context().get<std::string>("auto_pad") == "SAME_UPPER";
        axis.padBegin = isUpper ? total / 2 : total - total / 2;
        axis.padEnd = total - axis.padBegin;
    }
    return window;
}

/// PyTorch's layers pad both ends alike. Any other padding is moved out of the window, into this call.
Expr paddedApart(const Expr& input, const ops::Window& window, const Expr& fill = {}) {
    Integers pads;
    for (const WindowAxis& axis : window | std::views::reverse)
        pads.insert(pads.end(), {axis.padBegin, axis.padEnd});
    return py("nn.functional.pad($0, $1, value=$2)", input, pads, fill);
}

void dropPadding(ops::Window& window) {
    for (WindowAxis& axis : window)
        axis.padBegin = axis.padEnd = 0;
}

bool padsEvenly(const WindowAxis& axis) { return axis.padBegin == axis.padEnd; }

/// `options` are the keywords that the layer and its function share.
Expr convolved(NodeWriter& writer, const Expr& input, const ops::Window& window, const Exprs& options) {
    const bool isTransposed = writer.node().is("ConvTranspose");
    const Source bias = biasAt(writer, 2);
    if (const Weight* weight = writer.weight(1)) {
        const Extents& extents = weight->tensor.extents();
        const std::int64_t grouped = extents[1] * writer.context().integer("group");
        const std::optional<Expr> layer =
            writer.layerWith(py("$0($1, $2, kernel_size=$3, *$4, bias=$5?True)",
                                spatialLayer(isTransposed ? "ConvTranspose" : "Conv", window.size()),
                                hinted("in_channels", isTransposed ? extents[0] : grouped),
                                hinted("out_channels", isTransposed ? grouped : extents[0]),
                                settingOf(window, &WindowAxis::kernel), options, bias != Source()),
                             {{"weight", writer.node().source(1)}, {"bias", bias}});
        if (layer)
            return py("$0($1)", *layer, input);
    }
    const Expr function =
        nameExpr(std::format("nn.functional.conv{}{}d", isTransposed ? "_transpose" : "", window.size()));
    const Expr filters = writer.tensor(1);
    return py("$0($1, $2, $3, *$4)", function, input, filters, bias == Source() ? Expr() : writer.tensor(2),
              options);
}

Exprs convolutionOptions(const NodeWriter& writer, const ops::Window& window,
                         const Expr& outputPadding = {}) {
    return py("[stride=$0?1, padding=$1?0, output_padding=$2?0, dilation=$3?1, groups=$4?1,]",
              settingOf(window, &WindowAxis::stride), settingOf(window, &WindowAxis::padBegin), outputPadding,
              settingOf(window, &WindowAxis::dilation), writer.context().integer("group"))
        .parts;
}

/// With a stride, same padding follows from the sizes, so the code works it out in each run.
Expr paddedToSameInRun(NodeWriter& writer, const ops::Window& window) {
    const Expr input = writer.temporary(layerInput(writer));
    const bool isUpper = writer.context().get<std::string>("auto_pad") == "SAME_UPPER";
    Exprs pads;
    for (int axis = writer.rank() - 1; axis >= 2; --axis) {
        const WindowAxis& along = window[axis - 2];
        const Expr total = writer.temporary(
            py("max($0 + -$1.shape[$2] % $3, 0)", along.span() - along.stride, input, axis, along.stride),
            "pad");
        const Expr half = py("$0 // 2", total);
        const Expr rest = py("$0 - $1", total, half);
        pads.insert(pads.end(), {isUpper ? half : rest, isUpper ? rest : half});
    }
    return py("nn.functional.pad($0, $1)", input, pads);
}

void writeConv(NodeWriter& writer) {
    writer.requireType();
    ops::Window window = ops::windowOf(writer.context());
    const auto needsRun = [](const WindowAxis& axis) { return !axis.input.isKnown() && axis.stride != 1; };
    if (padsToSame(writer) && std::ranges::any_of(window, needsRun)) {
        const Expr padded = paddedToSameInRun(writer, window);
        dropPadding(window);
        writer.give(convolved(writer, padded, window, convolutionOptions(writer, window)));
        return;
    }
    window = paddedWindowOf(writer);
    Expr input = layerInput(writer);
    if (!std::ranges::all_of(window, padsEvenly)) {
        input = paddedApart(input, window);
        dropPadding(window);
    }
    writer.give(convolved(writer, input, window, convolutionOptions(writer, window)));
}

void writeConvTranspose(NodeWriter& writer) {
    writer.requireType();
    ops::Window window = ops::transposedWindowOf(writer.context());
    const auto* extras = attributeOf<Integers>(writer.node(), "output_padding");
    Integers outputPadding;
    bool fitsLayer = true;
    for (std::size_t at = 0; WindowAxis& axis : window) {
        // From here on, padEnd is what is cut from the end of the taps' whole reach.
        if (axis.output.isKnown())
            axis.padEnd =
                (axis.output.size() - 1) * axis.stride + axis.span() - axis.padBegin - axis.input.size();
        else if (padsToSame(writer) || writer.node().attributes.contains("output_shape"))
            fail("its padding depends on a size that is open; fix that size, or give explicit pads");
        else if (extras && !extras->empty())
            axis.padEnd -= extras->at(at);
        outputPadding.push_back(axis.padBegin - axis.padEnd);
        fitsLayer =
            fitsLayer && axis.padBegin >= 0 && outputPadding[at] >= 0 && outputPadding[at] < axis.stride;
        ++at;
    }
    if (fitsLayer) {
        writer.give(convolved(writer, layerInput(writer), window,
                              convolutionOptions(writer, window, perAxis(outputPadding))));
        return;
    }
    ops::Window cuts = window;
    for (WindowAxis& axis : cuts) {
        if (std::min(axis.padBegin, axis.padEnd) < 0 && biasAt(writer, 2) != Source())
            fail("its result reaches further past its last tap than PyTorch's output_padding allows");
        axis.padBegin = -axis.padBegin;
        axis.padEnd = -axis.padEnd;
    }
    dropPadding(window);
    writer.give(
        paddedApart(convolved(writer, layerInput(writer), window, convolutionOptions(writer, window)), cuts));
}

bool fitsPoolLayer(const WindowAxis& axis) { return padsEvenly(axis) && axis.padBegin <= axis.kernel / 2; }

Expr poolLayer(NodeWriter& writer, std::string_view stem, const ops::Window& window, bool roundsUp,
               const Expr& countsPadding = {}) {
    return writer.layer(py("$0(kernel_size=$1, stride=$2, padding=$3?0, dilation=$4?1, ceil_mode=$5?False, "
                           "count_include_pad=$6?True)",
                           spatialLayer(stem, window.size()), settingOf(window, &WindowAxis::kernel),
                           settingOf(window, &WindowAxis::stride), settingOf(window, &WindowAxis::padBegin),
                           settingOf(window, &WindowAxis::dilation), roundsUp, countsPadding));
}

bool poolRoundsUp(const NodeWriter& writer) {
    return writer.context().flag("ceil_mode") && !padsToSame(writer);
}

/// The window with all the padding that its last position needs.
ops::Window withOverhang(const NodeWriter& writer, ops::Window window) {
    for (WindowAxis& axis : window) {
        if (axis.input.isKnown())
            axis.padEnd = axis.overhang();
        else if (poolRoundsUp(writer))
            fail("rounding up with this padding depends on a size that is open; fix that size");
    }
    return window;
}

void writeMaxPool(NodeWriter& writer) {
    ops::Window window = paddedWindowOf(writer);
    if (!isFloat(writer.type().element))
        fail("PyTorch pools only floats");
    Expr input = writer.tensor();
    const bool fits = std::ranges::all_of(window, fitsPoolLayer);
    if (!fits) {
        input = paddedApart(input, withOverhang(writer, window), py("-torch.inf"));
        dropPadding(window);
    }
    writer.give(py("$0($1)", poolLayer(writer, "MaxPool", window, fits && poolRoundsUp(writer)), input));
}

void writeAveragePool(NodeWriter& writer) {
    const ops::Window window = paddedWindowOf(writer);
    if (std::ranges::max(eachOf(window, &WindowAxis::dilation)) > 1)
        fail("PyTorch's average pool has no dilation");
    const bool countsPadding = writer.context().flag("count_include_pad");
    Expr result;
    if (std::ranges::all_of(window, fitsPoolLayer)) {
        const bool pads = std::ranges::max(eachOf(window, &WindowAxis::padBegin)) > 0;
        result =
            py("$0($1)",
               poolLayer(writer, "AvgPool", window, poolRoundsUp(writer), toExpr(countsPadding || !pads)),
               writer.tensor());
    } else {
        if (countsPadding && poolRoundsUp(writer))
            fail("PyTorch cannot both round up and count padding that is uneven");
        ops::Window bare = window;
        dropPadding(bare);
        const Expr pool = poolLayer(writer, "AvgPool", bare, false);
        const Expr input = writer.temporary(writer.tensor());
        const ops::Window padded = withOverhang(writer, window);
        result = py("$0($1)", pool, paddedApart(input, padded));
        if (!countsPadding) {
            const Expr ones = paddedApart(py("torch.ones_like($0)", input), padded);
            result = py("$0 / $1", result, writer.temporary(py("$0($1)", pool, ones), "share"));
        }
    }
    const std::int64_t taps = elementCount(eachOf(window, &WindowAxis::kernel));
    writer.give(writer.context().flag("divide") ? result : py("$0 * $1", result, taps));
}

void writeGlobalPool(NodeWriter& writer) {
    const bool isAverage = writer.node().is("GlobalAveragePool");
    if (isAverage && !writer.context().flag("divide")) {
        Integers axes = ops::firstAxes(writer.rank());
        axes.erase(axes.begin(), axes.begin() + 2);
        writer.give(py("$0.sum(dim=$1, keepdim=True)", writer.tensor(), axes));
        return;
    }
    const Expr type = spatialLayer(isAverage ? "AdaptiveAvgPool" : "AdaptiveMaxPool", writer.rank() - 2);
    writer.give(py("$0($1)", writer.layer(py("$0(1)", type)), writer.tensor()));
}

/// Whether PyTorch picks the same elements along an axis. It computes in f32, with the centre `offset`.
bool picksSameNearest(const NodeContext& context, const ops::ResizedAxis& axis, bool hasScales,
                      float offset) {
    const auto taps = ops::tapsAlong(context, axis);
    const float step = hasScales
                           ? static_cast<float>(1 / axis.scale)
                           : static_cast<float>(axis.input.size()) / static_cast<float>(axis.output.size());
    return std::ranges::all_of(std::views::iota(std::int64_t{0}, axis.output.size()), [&](std::int64_t at) {
        const auto picked = static_cast<std::int64_t>((static_cast<float>(at) + offset) * step);
        return taps[at].size() == 1 && taps[at][0].index == std::min(picked, axis.input.size() - 1);
    });
}

struct Resampling {
    std::vector<ops::ResizedAxis> axes; ///< The spatial ones. Empty if a run computes the sizes.
    std::string mapping;
    bool hasScales = false;
};

std::string nearestModeOf(const NodeWriter& writer, const Resampling& resampling) {
    const NodeContext& context = writer.context();
    const auto all = [&](const auto& holds) {
        return !resampling.axes.empty() && std::ranges::all_of(resampling.axes, holds);
    };
    if (all([](const ops::ResizedAxis& axis) { return axis.input.isKnown(); })) {
        for (const float offset : {0.0F, 0.5F}) {
            if (all([&](const auto& axis) {
                    return picksSameNearest(context, axis, resampling.hasScales, offset);
                }))
                return offset == 0 ? "nearest" : "nearest-exact";
        }
        fail("neither of PyTorch's nearest modes picks the same elements");
    }
    const bool isOld = writer.node().opset < 11;
    const std::string rule = isOld ? "floor" : context.get<std::string>("nearest_mode");
    const bool isCentred = resampling.mapping == "half_pixel";
    const bool repeats =
        resampling.hasScales && all([](const auto& axis) { return axis.scale == std::floor(axis.scale); });
    if ((resampling.mapping == "asymmetric" && rule == "floor" && (!isOld || repeats)) ||
        (repeats && isCentred && rule.starts_with("round")))
        return "nearest";
    if (isCentred && rule == "round_prefer_ceil")
        return "nearest-exact";
    fail("PyTorch has no nearest mode that maps by {} and rounds by {}", resampling.mapping, rule);
}

std::string interpolationModeOf(const NodeWriter& writer, const Resampling& resampling) {
    const NodeContext& context = writer.context();
    const std::string& mode = context.get<std::string>("mode");
    if (mode == "nearest")
        return nearestModeOf(writer, resampling);
    // For a side of 1, ONNX's pytorch_half_pixel takes the first element, and PyTorch the middle.
    const bool isFed = !resampling.hasScales && !writer.resultType().shape.back().isExact();
    const bool shrinksToOne = isFed || std::ranges::any_of(resampling.axes, [](const auto& axis) {
                                  return axis.output == Dim(1) && axis.input != Dim(1);
                              });
    if (resampling.mapping != "half_pixel" && resampling.mapping != "align_corners" &&
        (resampling.mapping != "pytorch_half_pixel" || shrinksToOne))
        fail("PyTorch cannot interpolate with the coordinates {}", resampling.mapping);
    if (context.flag("antialias") || context.flag("exclude_outside"))
        fail("PyTorch weighs the edges differently with antialias or exclude_outside");
    if (mode != "cubic")
        return std::array{"linear", "bilinear", "trilinear"}.at(writer.rank() - 3);
    if (writer.rank() != 4 || context.real("cubic_coeff_a") != -0.75F)
        fail("PyTorch interpolates cubically only in two axes, and with a coefficient of -0.75");
    return "bicubic";
}

Expr scaleFactorsOf(const Resampling& resampling) {
    Exprs factors;
    for (const ops::ResizedAxis& axis : resampling.axes) {
        // PyTorch multiplies in f64, and the engine in f32. It also copies an axis that keeps its size.
        const double size = std::floor(static_cast<double>(axis.input.size()) * axis.scale);
        constexpr double exactFractions = 64;
        if (axis.input.isKnown() ? size != static_cast<double>(axis.output.size()) ||
                                       (axis.input == axis.output && axis.scale != 1)
                                 : std::fmod(axis.scale * exactFractions, 1) != 0)
            fail("PyTorch rounds the size that a scale of {} gives differently",
                 static_cast<float>(axis.scale));
        factors.push_back(toExpr(axis.scale));
    }
    return std::ranges::count(factors, factors[0]) == std::ssize(factors) ? factors[0] : tupleOf(factors);
}

void writeResize(NodeWriter& writer) {
    constexpr int sizesPort = 3;
    const NodeContext& context = writer.context();
    const int rank = writer.rank();
    if (rank < 3 || rank > 5 || !isFloat(writer.type().element))
        fail("PyTorch resizes floats with one to three spatial axes, not {}", toString(writer.type()));
    if (context.get<std::string>("keep_aspect_ratio_policy") != "stretch")
        fail("PyTorch cannot keep the aspect ratio");
    const bool hasSizes = writer.has(sizesPort) && product(writer.type(sizesPort).shape) != Dim(0);
    Resampling resampling{.mapping = writer.node().opset < 11
                                         ? "asymmetric"
                                         : context.get<std::string>("coordinate_transformation_mode"),
                          .hasScales = !hasSizes};
    for (int port = 1; port < sizesPort; ++port)
        writer.requireFixed(port);
    Exprs sizes;
    if (hasSizes && !writer.fixed(sizesPort)) {
        sizes = writer.integers(sizesPort);
        if (std::ssize(sizes) != rank || context.find<Integers>("axes"))
            fail("PyTorch code needs a size for every axis, where they are computed");
        sizes.erase(sizes.begin(), sizes.begin() + 2);
    } else {
        resampling.axes = ops::resizedAxes(context);
        resampling.axes.erase(resampling.axes.begin(), resampling.axes.begin() + 2);
        for (const ops::ResizedAxis& axis : hasSizes ? resampling.axes : std::span<ops::ResizedAxis>()) {
            const int next = static_cast<int>(sizes.size()) + 2;
            sizes.push_back(axis.output.isKnown() ? writer.size(axis.output) : writer.sizeOf(0, next));
        }
    }
    for (const int axis : {0, 1}) {
        if (const Dim& size = writer.resultType().shape[axis];
            size.isExact() && size != writer.type().shape[axis])
            fail("PyTorch cannot resize the batch or the channels");
    }
    const std::string mode = interpolationModeOf(writer, resampling);
    const Expr options =
        py("[size=$0, scale_factor=$1, mode=$2, align_corners=$3?False,]", hasSizes ? tupleOf(sizes) : Expr(),
           hasSizes ? Expr() : scaleFactorsOf(resampling), stringLiteral(mode),
           resampling.mapping == "align_corners" && !mode.starts_with("nearest"));
    if (std::ranges::all_of(sizes, [](const Expr& size) { return size.is(Expr::Kind::Literal); }))
        writer.give(py("$0($1)", writer.layer(py("nn.Upsample(*$0)", options)), writer.tensor()));
    else
        writer.give(py("nn.functional.interpolate($0, *$1)", writer.tensor(), options));
}

void writeGridSample(NodeWriter& writer) {
    const NodeContext& context = writer.context();
    const std::string& stated = context.get<std::string>("mode");
    const std::string mode = stated.starts_with("bi") || stated == "nearest" ? stated : "bi" + stated;
    if (writer.rank() != 4 && (writer.rank() != 5 || mode == "bicubic"))
        fail("PyTorch samples pictures, and volumes unless the mode is cubic");
    const Expr input = writer.tensor(0);
    writer.give(py("nn.functional.grid_sample($0, $1, mode=$2, padding_mode=$3, align_corners=$4)", input,
                   writer.tensor(1), stringLiteral(mode),
                   stringLiteral(context.get<std::string>("padding_mode")), context.flag("align_corners")));
}

} // namespace

void addWindowRules(Rules& rules) {
    rules.insert({
        {"Conv", writeConv},
        {"ConvTranspose", writeConvTranspose},
        {"MaxPool", writeMaxPool},
        {"AveragePool", writeAveragePool},
        {"GlobalAveragePool", writeGlobalPool},
        {"GlobalMaxPool", writeGlobalPool},
        {"Resize", writeResize},
        {"Upsample", writeResize},
        {"GridSample", writeGridSample},
    });
}

} // namespace ty::pytorch
