// Maps each output coordinate of a Resize to its input, and computes the interpolation weights.

#include "engine/ops/common/resampling.h"
#include "engine/ops/common/settings.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

/// Before this opset there was only one coordinate mapping, and the scales were the second input.
constexpr int regionOpset = 11;

/// Up to this, a scale that is a power of two multiplies an open size exactly.
constexpr double mostExactScale = 1024;

/// Exporters give an empty tensor for an input that they leave out.
std::vector<double> numbersAt(const NodeContext& context, int port) {
    const Tensor* list = context.constant(port);
    if (list && (!isNumber(list->element()) || list->extents().size() > 1))
        failAt(port, "{} must be a list of numbers, not {}", context.definition().inputName(port),
               toString(list->type()));
    std::vector<double> numbers(list ? list->size() : 0);
    for (std::int64_t at = 0; at < std::ssize(numbers); ++at)
        numbers[at] = list->at(at);
    return numbers;
}

std::string mappingOf(const NodeContext& context) {
    return context.node().opset < regionOpset ? "asymmetric"
                                              : context.get<std::string>("coordinate_transformation_mode");
}

void applyScales(std::span<ResizedAxis*> axes, const std::vector<double>& scales) {
    for (std::size_t at = 0; at < axes.size(); ++at) {
        ResizedAxis& axis = *axes[at];
        axis.scale = scales[at];
        if (!std::isfinite(axis.scale) || axis.scale <= 0)
            fail("a scale must be above 0, not {}", axis.scale);
        // Multiplies in f32, as other runtimes do, so that 10 × 0.7 gives 7 and not 6.
        if (axis.input.isKnown())
            axis.output = checkedSize(
                std::floor(static_cast<float>(axis.input.size()) * static_cast<float>(axis.scale)));
        else
            axis.output = std::exp2(std::ilogb(axis.scale)) == axis.scale && axis.scale >= 1 &&
                                  axis.scale <= mostExactScale
                              ? axis.input * static_cast<std::int64_t>(axis.scale)
                              : Dim();
    }
}

void applySizes(std::span<ResizedAxis*> axes, const std::vector<double>& sizes, const std::string& policy) {
    for (std::size_t at = 0; at < axes.size(); ++at) {
        ResizedAxis& axis = *axes[at];
        axis.output = checkedSize(sizes[at]);
        if (axis.input == Dim(0) && axis.output != Dim(0))
            failAt(0, "an empty axis cannot be resized to {}", axis.output.size());
        axis.scale = axis.input.size() > 0 ? sizes[at] / static_cast<double>(axis.input.size()) : 1;
    }
    if (policy == "stretch")
        return;
    const bool isKnown =
        std::ranges::all_of(axes, [](const ResizedAxis* axis) { return axis->input.isKnown(); });
    const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
    const double scale = (policy == "not_larger" ? least : most)->scale;
    for (ResizedAxis* axis : axes) {
        axis->scale = scale;
        axis->output =
            isKnown ? Dim(checkedSize(std::round(scale * static_cast<double>(axis->input.size())))) : Dim();
    }
}

double inputCoordinate(const std::string& mapping, const ResizedAxis& axis, double place) {
    const auto input = static_cast<double>(axis.input.size());
    const auto output = static_cast<double>(axis.output.size());
    if (mapping == "asymmetric")
        return place / axis.scale;
    if (mapping == "tf_half_pixel_for_nn")
        return (place + 0.5) / axis.scale;
    // PyTorch and ONNX Runtime use the integer output size here, while ONNX's test cases use the unrounded
    // size.
    if (mapping == "align_corners")
        return output == 1 ? 0 : place * (input - 1) / (output - 1);
    if (mapping == "tf_crop_and_resize")
        return std::lerp(axis.regionStart, axis.regionEnd, output == 1 ? 0.5 : place / (output - 1)) *
               (input - 1);
    if (mapping == "pytorch_half_pixel" && output == 1)
        return 0;
    const double offset = mapping == "half_pixel_symmetric" ? (input - output / axis.scale) / 2 : 0;
    return offset + (place + 0.5) / axis.scale - 0.5;
}

double nearestTo(double place, const std::string& rule) {
    // Snaps to the nearest multiple of 0.5, so that floating-point error cannot change the rounding.
    constexpr double slack = 1e-6;
    if (const double half = std::round(2 * place) / 2; std::abs(place - half) < slack)
        place = half;
    if (rule == "round_prefer_floor")
        return std::ceil(place - 0.5);
    if (rule == "round_prefer_ceil")
        return std::floor(place + 0.5);
    return rule == "ceil" ? std::ceil(place) : std::floor(place);
}

std::vector<Tap> interpolationTaps(const NodeContext& context, const ResizedAxis& axis, double place) {
    const bool isCubic = context.get<std::string>("mode") == "cubic";
    // With antialiasing, the filter widens as the image shrinks.
    const double narrowing = context.flag("antialias") ? std::min(axis.scale, 1.0) : 1;
    const double reach = (isCubic ? 2 : 1) / narrowing;
    std::vector<Tap> taps;
    double total = 0;
    for (auto index = static_cast<std::int64_t>(std::ceil(place - reach));
         static_cast<double>(index) < place + reach; ++index) {
        const double distance = std::abs(static_cast<double>(index) - place) * narrowing;
        const double weight = isCubic ? cubicWeight(distance, context.real("cubic_coeff_a")) : 1 - distance;
        const std::int64_t inside = std::clamp<std::int64_t>(index, 0, axis.input.size() - 1);
        if (weight == 0 || (inside != index && context.flag("exclude_outside")))
            continue;
        taps.push_back({inside, weight});
        total += weight;
    }
    for (Tap& tap : taps)
        tap.weight /= total;
    return taps;
}

} // namespace

double cubicWeight(double distance, double a) {
    const double d = std::abs(distance);
    if (d <= 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

std::vector<ResizedAxis> resizedAxes(const NodeContext& context) {
    std::vector<ResizedAxis> all;
    for (const Dim& dim : context.shape(0))
        all.push_back({dim, dim});
    const auto* listed = context.find<Integers>("axes");
    std::vector<ResizedAxis*> chosen;
    for (const int axis : resolveAxes(listed ? *listed : firstAxes(all.size()), context.type(0).rank()))
        chosen.push_back(&all[axis]);

    const auto* oldScales = context.find<Reals>("scales");
    const std::vector<double> scales = oldScales
                                           ? std::vector<double>(oldScales->begin(), oldScales->end())
                                           : numbersAt(context, context.node().opset < regionOpset ? 1 : 2);
    const std::vector<double> sizes = numbersAt(context, 3);
    if (scales.empty() == sizes.empty())
        fail("give either scales or sizes");
    if (scales.size() + sizes.size() != chosen.size())
        fail("{} axes are resized, but there are {} {}", chosen.size(), scales.size() + sizes.size(),
             sizes.empty() ? "scales" : "sizes");
    if (sizes.empty())
        applyScales(chosen, scales);
    else
        applySizes(chosen, sizes, context.get<std::string>("keep_aspect_ratio_policy"));

    if (mappingOf(context) == "tf_crop_and_resize") {
        const std::vector<double> region = numbersAt(context, 1);
        if (region.size() != 2 * chosen.size())
            failAt(1, "the region needs {} numbers, but has {}", 2 * chosen.size(), region.size());
        for (std::size_t at = 0; at < chosen.size(); ++at) {
            chosen[at]->regionStart = region[at];
            chosen[at]->regionEnd = region[at + chosen.size()];
        }
    }
    return all;
}

std::vector<std::vector<Tap>> tapsAlong(const NodeContext& context, const ResizedAxis& axis) {
    const std::string mapping = mappingOf(context);
    const std::string oldRule = axis.scale < 1 ? "ceil" : "floor";
    const std::string& rule =
        context.node().opset < regionOpset ? oldRule : context.get<std::string>("nearest_mode");
    const auto last = static_cast<double>(axis.input.size() - 1);
    const bool isUnchanged = axis.scale == 1 && axis.regionStart == 0 && axis.regionEnd == 1;
    std::vector<std::vector<Tap>> taps(axis.output.size());
    for (std::int64_t at = 0; at < axis.output.size(); ++at) {
        const double place = inputCoordinate(mapping, axis, static_cast<double>(at));
        if (isUnchanged)
            taps[at] = {{at, 1}};
        else if (mapping == "tf_crop_and_resize" && (std::isnan(place) || place < 0 || place > last))
            continue;
        else if (context.get<std::string>("mode") == "nearest")
            taps[at] = {{static_cast<std::int64_t>(std::clamp(nearestTo(place, rule), 0.0, last)), 1}};
        else
            taps[at] = interpolationTaps(context, axis, place);
    }
    return taps;
}

} // namespace ty::ops
