#include "engine/ops/common/window.h"

#include "engine/ops/common/rules.h"

#include <algorithm>
#include <utility>

namespace ty::ops {
namespace {

constexpr std::size_t maxSpatialAxes = 3;

/// Keeps every product of two settings far from overflow.
constexpr std::int64_t maxWindowSetting = 1 << 20;

std::int64_t ceilDivide(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

void checkSettings(const Integers& values, std::string_view name, std::size_t count, std::int64_t least) {
    if (values.size() != count)
        fail("{} needs {} numbers for this input, but has {}", name, count, values.size());
    for (const std::int64_t value : values) {
        if (value < least || value > maxWindowSetting)
            fail("{} must be from {} to {}, not {}", name, least, maxWindowSetting, value);
    }
}

/// Reads a list attribute of `count` numbers. `least` is both their minimum and their default.
Integers settingsOf(const NodeContext& context, std::string_view name, std::size_t count,
                    std::int64_t least) {
    const auto* stated = context.find<Integers>(name);
    Integers values = stated && !stated->empty() ? *stated : Integers(count, least);
    checkSettings(values, name, count, least);
    return values;
}

Integers kernelOf(const NodeContext& context, std::size_t axes, int weightsPort) {
    const auto* stated = context.find<Integers>("kernel_shape");
    if (!context.definition().attribute("group")) // Only convolutions have groups, and weights.
        return context.get<Integers>("kernel_shape");
    const Shape& weights = context.shape(weightsPort);
    if (weights.size() != axes + 2)
        failAt(weightsPort, "weights of {} do not suit an input of {}", toString(weights),
               toString(context.shape(0)));
    const Shape measured(weights.begin() + 2, weights.end());
    if (!isConcrete(measured))
        return context.get<Integers>("kernel_shape");
    if (stated && *stated != toExtents(measured))
        failAt(weightsPort, "the kernel is stated as {}, but the weights are {}", toString(*stated),
               toString(weights));
    return toExtents(measured);
}

void padToSame(WindowAxis& axis, bool extraAtEnd) {
    if (!axis.input.isKnown()) {
        axis.output = floorDivide(axis.input + (axis.stride - 1), axis.stride);
        return;
    }
    axis.output = ceilDivide(axis.input.size(), axis.stride);
    const std::int64_t total = axis.overhang();
    axis.padBegin = extraAtEnd ? total / 2 : total - total / 2;
    axis.padEnd = total - axis.padBegin;
}

void slide(WindowAxis& axis, bool roundUp) {
    const std::int64_t growth = axis.padBegin + axis.padEnd - axis.span();
    if (!axis.input.isKnown()) {
        const Dim travel = axis.input + Dim::ofNumber(growth);
        // Rounding up adds no window that would start in the end padding.
        const Dim lastStart = floorDivide(axis.input + Dim::ofNumber(axis.padBegin - 1), axis.stride);
        axis.output = (roundUp ? minimum(floorDivide(travel + (axis.stride - 1), axis.stride), lastStart)
                               : floorDivide(travel, axis.stride)) +
                      1;
        return;
    }
    const std::int64_t travel = axis.input.size() + growth;
    std::int64_t count = 0;
    if (roundUp && travel > -axis.stride) {
        count = ceilDivide(travel, axis.stride) + 1;
        if (axis.start(count - 1) >= axis.input.size())
            --count; // A window may not start in the end padding.
    } else if (travel >= 0) {
        count = travel / axis.stride + 1;
    }
    if (count < 1)
        failAt(0, "a window of {} does not fit a side of {}; use a smaller kernel or more padding",
               axis.span(), axis.input.size());
    axis.output = count;
}

std::string paddingOf(const NodeContext& context) {
    const auto* stated = context.find<std::string>("auto_pad");
    return stated ? *stated : "NOTSET";
}

/// A window with the node's strides, dilations and explicit padding. Its output sizes are not computed yet.
Window unsizedWindow(const NodeContext& context, const Shape& sides, const Integers& kernel) {
    const std::size_t count = sides.size();
    if (count < 1 || count > maxSpatialAxes)
        failAt(0, "{} has {} spatial axes; the limit is {}", toString(context.shape(0)), count,
               maxSpatialAxes);
    checkSettings(kernel, "the kernel", count, 1);
    const Integers strides = settingsOf(context, "strides", count, 1);
    const Integers dilations = settingsOf(context, "dilations", count, 1);
    const Integers pads = settingsOf(context, "pads", 2 * count, 0);
    if (paddingOf(context) != "NOTSET" && std::ranges::max(pads) > 0)
        fail("pads are given, so the padding must be explicit, not {}", paddingOf(context));
    Window window(count);
    for (std::size_t at = 0; at < count; ++at)
        window[at] = {sides[at], {}, kernel[at], strides[at], dilations[at], pads[at], pads[at + count]};
    return window;
}

Shape spatialSides(const NodeContext& context) {
    requireChannels(context, 1);
    return {context.shape(0).begin() + 2, context.shape(0).end()};
}

} // namespace

std::pair<std::int64_t, std::int64_t> WindowAxis::tapsWithin(std::int64_t position, std::int64_t low,
                                                             std::int64_t high) const {
    const auto firstTapFrom = [&](std::int64_t bound) {
        const std::int64_t distance = std::max<std::int64_t>(bound - start(position), 0);
        return std::min(dilation == 1 ? distance : ceilDivide(distance, dilation), kernel);
    };
    return {firstTapFrom(low), firstTapFrom(high)};
}

Window windowOf(const NodeContext& context, int weightsPort) {
    const Shape sides = spatialSides(context);
    if (context.definition().attribute("kernel_shape"))
        return slidingWindow(context, sides, kernelOf(context, sides.size(), weightsPort));
    // Global pooling has one window that covers the whole input.
    Window window = unsizedWindow(context, sides, Integers(sides.size(), 1));
    for (WindowAxis& axis : window)
        axis = {.input = axis.input, .kernel = axis.input.size()};
    return window;
}

Window slidingWindow(const NodeContext& context, const Shape& sides, const Integers& kernel) {
    Window window = unsizedWindow(context, sides, kernel);
    const std::string padding = paddingOf(context);
    const auto* ceilMode = context.find<std::int64_t>("ceil_mode");
    for (WindowAxis& axis : window) {
        if (padding.starts_with("SAME"))
            padToSame(axis, padding == "SAME_UPPER");
        else
            slide(axis, ceilMode && *ceilMode != 0);
    }
    return window;
}

Window transposedWindowOf(const NodeContext& context) {
    const Shape sides = spatialSides(context);
    Window window = unsizedWindow(context, sides, kernelOf(context, sides.size(), 1));
    const Integers extras = settingsOf(context, "output_padding", sides.size(), 0);
    const std::string padding = paddingOf(context);
    Integers wanted;
    if (const auto* stated = context.find<Integers>("output_shape")) {
        // Some exporters include the batch and the channels.
        wanted.assign(stated->begin() + (stated->size() == sides.size() + 2 ? 2 : 0), stated->end());
        checkSettings(wanted, "output_shape", sides.size(), 1);
    }
    for (std::size_t at = 0; at < window.size(); ++at) {
        WindowAxis& axis = window[at];
        axis.output = std::exchange(axis.input, wanted.empty() ? Dim() : Dim(wanted[at]));
        if (!axis.output.isKnown() && wanted.empty() && !padding.starts_with("SAME"))
            axis.input = axis.output * axis.stride +
                         Dim::ofNumber(axis.span() + extras[at] - axis.stride - axis.padBegin - axis.padEnd);
        if (!axis.output.isKnown())
            continue;
        const std::int64_t reach = (axis.output.size() - 1) * axis.stride + axis.span() + extras[at];
        if (!wanted.empty() || padding.starts_with("SAME")) {
            const std::int64_t excess =
                reach - (wanted.empty() ? axis.output.size() * axis.stride : wanted[at]);
            axis.padBegin =
                std::max<std::int64_t>(padding == "SAME_UPPER" ? excess / 2 : excess - excess / 2, 0);
            axis.padEnd = excess - axis.padBegin;
        }
        if (axis.output == Dim(0) || reach <= axis.padBegin + axis.padEnd)
            failAt(0, "nothing is left of a side of {} after its padding", axis.output.size());
        axis.input = reach - axis.padBegin - axis.padEnd;
        axis.padEnd -= extras[at];
    }
    return window;
}

TensorType windowResult(const NodeContext& context, const Window& window, const Dim& channels) {
    TensorType result{context.element(), {context.shape(0)[0], channels}};
    for (const WindowAxis& axis : window)
        result.shape.push_back(axis.output);
    return result;
}

std::vector<AttributeSpec> windowAttributes(const Integers& initialKernel, const Integers& initialStrides) {
    const auto spatial = [](std::string name, std::string label, std::optional<Attribute> initial,
                            std::string help) {
        return AttributeSpec{.name = std::move(name),
                             .label = std::move(label),
                             .kind = AttributeKind::IntegerList,
                             .initial = std::move(initial),
                             .perSpatialAxis = 1,
                             .help = std::move(help)};
    };
    AttributeSpec pads =
        spatial("pads", "Pads", std::nullopt,
                "For explicit padding: the starts of all axes, then their ends. 0 if empty.");
    pads.perSpatialAxis = 2;
    pads.replaces = {"auto_pad"};
    using namespace std::string_literals;
    return {
        spatial("kernel_shape", "Kernel", initialKernel, "The window's size, height before width."),
        spatial("strides", "Stride", initialStrides, "How far the window moves each time. 1 if empty."),
        {.name = "auto_pad",
         .label = "Padding",
         .kind = AttributeKind::Text,
         .fallback = "NOTSET"s,
         .choices = {{"SAME_UPPER"s, "same"},
                     {"VALID"s, "none"},
                     {"NOTSET"s, "explicit"},
                     {"SAME_LOWER"s, "same, lower"}},
         .replaces = {"pads"},
         .help = "Same pads so that the output is the input divided by the stride. Explicit uses Pads."},
        pads,
        spatial("dilations", "Dilation", std::nullopt, "The distance between the window's taps. 1 if empty."),
    };
}

WindowWalk::WindowWalk(const Window& window) { std::ranges::copy_backward(window, axes_.end()); }

std::array<std::int64_t, 3> WindowWalk::positionOf(std::int64_t output) const {
    const std::int64_t row = output / axes_[2].output.size();
    return {row / axes_[1].output.size(), row % axes_[1].output.size(), output % axes_[2].output.size()};
}

std::int64_t WindowWalk::paddedTapCount(std::int64_t output) const {
    const auto position = positionOf(output);
    std::int64_t count = 1;
    for (std::size_t at = 0; at < axes_.size(); ++at) {
        const WindowAxis& axis = axes_[at];
        const auto [first, last] =
            axis.tapsWithin(position[at], -axis.padBegin, axis.input.size() + axis.padEnd);
        count *= last - first;
    }
    return count;
}

} // namespace ty::ops
