#include "engine/ops/common/low_precision_layer.h"

#include "engine/ops/common/window.h"

#include <algorithm>

namespace ty {

bool suitsLowPrecisionKernels(const NodeContext& layer, bool hasInputZeroPoint) {
    if (!layer.traits().isConvolution() || !layer.has(0) || !isConcrete(layer.type(1)))
        return true;
    const ops::Window window = ops::windowOf(layer);
    const Extents weights = layer.extents(1);
    const bool hasOneChannel = weights[1] == 1;
    const bool isDepthwise = hasOneChannel && weights[0] > 1 && weights[0] == layer.integer("group");
    const auto paddingOf = [](const ops::WindowAxis& axis) {
        return std::max(axis.padBegin, axis.input.isKnown() ? axis.overhang() : axis.padEnd);
    };

    // oneDNN does not clear its buffer for a window that lies wholly in the padding, so it reads stale data.
    const bool hasEmptyWindow = std::ranges::any_of(window, [&](const ops::WindowAxis& axis) {
        return paddingOf(axis) >= (hasOneChannel ? axis.kernel : axis.span());
    });
    const bool padsDepth =
        window.size() == 3 && paddingOf(window[0]) > 0 && (hasOneChannel || window[0].input == Dim(1));
    return !hasEmptyWindow && !padsDepth && !(hasOneChannel && !isDepthwise && hasInputZeroPoint);
}

} // namespace ty
