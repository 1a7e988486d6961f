#include "engine/onednn/own_lowerings.h"

#include "engine/kernels/thin_convolution.h"
#include "engine/onednn/layout.h"
#include "engine/ops/window.h"
#include "engine/runtime/segment_builder.h"

#include <omp.h>

namespace ty::onednn {
namespace {

using kernels::PictureWindow;

constexpr std::int64_t mostThinTaps = 27;

std::optional<PictureWindow> pictureWindowOf(const NodeContext& node) {
    const ops::Window axes = ops::windowOf(node);
    if (axes.size() != 2 || axes[0].dilation != 1 || axes[1].dilation != 1)
        return std::nullopt;
    const auto sweepOf = [](const ops::WindowAxis& axis) {
        return kernels::Sweep{axis.input.size(), axis.output.size(), axis.kernel, axis.stride, axis.padBegin};
    };
    return PictureWindow{node.extents(0)[0], node.extents(0)[1], sweepOf(axes[0]), sweepOf(axes[1])};
}

bool lowerThinFilterGradient(const NodeContext& context, SegmentBuilder& builder) {
    const Node& node = context.node();
    const std::vector<int>& ports = node.backwardOf->ports;
    const NodeContext forward = context.forward();
    const Extents weights = forward.extents(1);
    const std::optional<PictureWindow> window = pictureWindowOf(forward);
    if (!window || (ports != std::vector{1} && ports != std::vector{1, 2}) || forward.integer("group") != 1 ||
        weights[0] % kernels::ThinFilterGradient::lanes != 0 ||
        elementCount(weights) / weights[0] > mostThinTaps)
        return false;
    const kernels::ThinFilterGradient kernel(*window, weights[0], omp_get_max_threads());
    const Slot delta = builder.input(node, node.backwardOf->deltaPort());
    StepDraft step{.kind = "convolution",
                   .impl = "own:thin_convolution",
                   .reads = {builder.convert(delta, layoutOf(channelsLast(delta.extents))),
                             builder.convert(builder.input(node, 0), nullptr)},
                   .scratchpadBytes = kernel.scratchBytes()};
    for (int output = 0; output < node.outputCount(); ++output)
        builder.define({node.id, output}, step.writes.emplace_back(builder.allocate(
                                              ElementType::F32, forward.extents(ports[output]), nullptr)));
    step.bind = [kernel](const KernelBuffers& buffers, std::byte* scratchpad) {
        return [=] {
            kernel(buffers.in<float>(1), buffers.in<float>(0), reinterpret_cast<float*>(scratchpad),
                   buffers.out<float>(), buffers.outputs.size() > 1 ? buffers.out<float>(1) : nullptr);
        };
    };
    builder.addStep(std::move(step));
    return true;
}

} // namespace

bool lowerOnOwnKernel(std::span<const NodeContext> chain, SegmentBuilder& builder) {
    const BackwardOf* of = chain.front().node().backwardOf.get();
    return of && of->node.is("Conv") && chain.size() == 1 && lowerThinFilterGradient(chain.front(), builder);
}

} // namespace ty::onednn
