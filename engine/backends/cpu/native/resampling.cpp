#include "engine/kernels/resampling.h"
#include "engine/backends/cpu/native/native_step.h"
#include "engine/ops/common/padding.h"
#include "engine/ops/common/resampling.h"

#include <algorithm>

namespace ty::cpu::native {
namespace {

using Taps = kernels::Resampling::Taps;

/// With fewer channels, most vector lanes would be empty.
constexpr Size leastResampledChannels = 4;

Taps tapsOf(const NodeContext& node, std::size_t axis, Size stride) {
    Taps places;
    if (node.node().is("Pad")) {
        for (const std::int64_t source : ops::padSourcesAlong(node, axis))
            places.emplace_back(source < 0 ? 0 : 1, kernels::Tap{source * stride, 1});
        return places;
    }
    for (const std::vector<ops::Tap>& taps : ops::tapsAlong(node, ops::resizedAxes(node)[axis])) {
        std::vector<kernels::Tap>& place = places.emplace_back();
        for (const ops::Tap& tap : taps)
            place.push_back({tap.index * stride, static_cast<float>(tap.weight)});
    }
    return places;
}

bool leavesAlone(const NodeContext& node, std::size_t axis) {
    return std::ranges::equal(tapsOf(node, axis, 1), std::views::iota(Size{0}, node.extents(0)[axis]),
                              [](const std::vector<kernels::Tap>& taps, Size at) {
                                  return taps.size() == 1 && taps[0].offset == at && taps[0].weight == 1;
                              });
}

/// The value for positions outside the input. Empty when it is known only at run time.
std::optional<float> fillOf(const NodeContext& node) {
    if (!node.node().is("Pad"))
        return node.real("extrapolation_value");
    if (!node.has(2))
        return node.real("value");
    return node.constant(2) ? std::optional(static_cast<float>(node.constant(2)->at(0))) : std::nullopt;
}

} // namespace

bool lowerResampling(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const bool pads = node.node().is("Pad");
    if ((!pads && !node.node().is("Resize") && !node.node().is("Upsample")) || chain.size() > 1 ||
        node.type(0).rank() != 4)
        return false;
    const Extents extents = node.extents(0);
    const Size channels = extents[1];
    const std::optional<float> fill = fillOf(node);
    // The portable Pad copies whole rows, which is as quick for a row-major input.
    if (!fill || channels < leastResampledChannels || elementCount(node.outputExtents()) == 0 ||
        !leavesAlone(node, 0) || !leavesAlone(node, 1) ||
        (pads && !tools.builder.inputInCurrentLayout(node.node(), 0).layout))
        return false;

    NativeStep step(tools, pads ? "pad" : "resampling", "resampling");
    const Address input = step.read(node, 0, channelsLastLayout(extents));
    step.writeResult(node, channelsLastLayout(node.outputExtents()));
    const kernels::Resampling kernel{.processor =
                                         step.processorFor(0, 2 * elementCount(node.outputExtents())),
                                     .pictures = extents[0],
                                     .pictureSize = elementCount(extents) / extents[0],
                                     .rowSize = extents[3] * channels,
                                     .channels = channels,
                                     .down = tapsOf(node, 2, extents[3] * channels),
                                     .across = tapsOf(node, 3, channels),
                                     .fill = *fill};
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) {
        kernel(input.in(buffers), buffers.out<float>(), scratch);
    });
    return true;
}

} // namespace ty::cpu::native
