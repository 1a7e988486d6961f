// A depthwise or narrowly grouped convolution, with the 1×1 convolutions around it.

#include "engine/backends/cpu/native/matrix_products.h"
#include "engine/backends/cpu/native/windows.h"
#include "engine/kernels/depthwise.h"

namespace ty::cpu::native {
namespace {

using kernels::DepthwiseConvolution;

/// Where a step finds what one of its layers reads.
struct LayerDraft {
    Address packed;
    EpilogueDraft epilogue;

    kernels::PackedLayer in(const KernelBuffers& buffers) {
        return {packed.in(buffers), epilogue.in(buffers)};
    }
};

LayerDraft readPointwise(NativeStep& step, const std::optional<ProductLayer>& layer,
                         const NativeTools& tools) {
    if (!layer)
        return {};
    return {readPackedMatrix(step, *layer->head().constant(1), layer->weights, layer->shape(tools)),
            layer->readEpilogue(step)};
}

} // namespace

bool lowerDepthwise(Chain chain, const NativeTools& tools) {
    const std::vector<Chain> layers = splitAtLayers(chain);
    if (!std::ranges::all_of(layers, [](Chain layer) { return layer.front().node().is("Conv"); }))
        return false;
    const std::optional<ProductLayer> expansion = productLayerOf(layers.front());
    const std::optional<ProductLayer> projection = productLayerOf(layers.back());
    if (layers.size() != 1U + (expansion ? 1 : 0) + (projection ? 1 : 0))
        return false;
    const Chain own = layers[expansion ? 1 : 0];
    const NodeContext& node = own.front();
    const std::optional<kernels::PictureWindow> window = pictureWindowOf(node);
    const auto postOps = epiloguePostOps(own);
    const Size groupWidth = node.extents(1)[1];
    if (!window || !postOps || node.integer("group") == 1 || node.extents(1)[0] != window->channels ||
        !DepthwiseConvolution::suits(*window, groupWidth))
        return false;

    NativeStep step(tools, "convolution",
                    std::format("{}{}{}", expansion ? "expand_" : "",
                                groupWidth > 1 ? "grouped" : "depthwise", projection ? "_project" : ""));
    const kernels::Processor processor = processorOf(step, chain.front());
    const auto shapeOf = [&](const std::optional<ProductLayer>& layer) {
        return layer ? std::optional(layer->shape(tools)) : std::nullopt;
    };
    const DepthwiseConvolution::Neighbours neighbours{shapeOf(expansion), shapeOf(projection)};
    if (projection && !DepthwiseConvolution::gainsFromProjection(processor.threads, *window, neighbours))
        return false;
    const DepthwiseConvolution kernel(processor, *window, groupWidth, neighbours);
    const RowsAddress input = step.readRows(chain.front(), 1);
    std::array drafts{
        readPointwise(step, expansion, tools),
        LayerDraft{readFilters(step, node, kernel, "depthwise"), {*postOps, true, step.read(node, 2), step}},
        readPointwise(step, projection, tools)};
    const ResultRows result = step.writePixels(chain.back());
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(input.in(buffers), {drafts[0].in(buffers), drafts[1].in(buffers), drafts[2].in(buffers)},
               result.in(buffers), scratch);
    });
    return true;
}

} // namespace ty::cpu::native
