#include "engine/backends/cpu/native/matrix_products.h"
#include "engine/backends/cpu/native/windows.h"
#include "engine/backends/cpu/views.h"
#include "engine/kernels/direct_convolution.h"
#include "engine/kernels/fip_gemm.h"
#include "engine/kernels/line_winograd.h"
#include "engine/kernels/patch_convolution.h"
#include "engine/kernels/winograd.h"
#include "engine/ops/common/window.h"

#include <algorithm>

namespace ty::cpu::native {
namespace {

using kernels::PictureWindow;

constexpr Size mostPatchChannels = 4;

/// Adds the step for a kernel that computes a single convolution, such as the Winograd or patch kernel.
template <class Kernel, class Input>
void addConvolutionStep(NativeStep& step, Chain chain, const std::vector<NodePostOp>& postOps,
                        const Kernel& kernel, const Input& input, const std::string& recipe) {
    const Address packed = readFilters(step, chain.front(), kernel, recipe);
    EpilogueDraft draft(postOps, true, step.read(chain.front(), 2), step);
    const ResultRows result = step.writePixels(chain.back());
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(input.in(buffers), packed.in(buffers), result.in(buffers), draft.in(buffers), scratch);
    });
}

bool lowerWinograd(Chain chain, const PictureWindow& window, const std::vector<NodePostOp>& postOps,
                   const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const Size filters = node.extents(1)[0];
    const auto tiling = kernels::WinogradConvolution::bestTiling(window, filters, !node.constant(1));
    if (!tiling)
        return false;
    const std::string name = std::format("winograd_{0}x{0}", tiling->side);
    NativeStep step(tools, "convolution", name);
    addConvolutionStep(step, chain, postOps,
                       kernels::WinogradConvolution(processorOf(step, node), *tiling, filters),
                       step.readRows(node, 1), name);
    return true;
}

bool lowerLineWinograd(Chain chain, const std::vector<NodePostOp>& postOps, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const Size filters = node.extents(1)[0];
    const std::optional<kernels::TapWindow> window = tapWindowOf(node);
    if (!window || !node.constant(1) || !kernels::LineWinograd::isWorthwhile(*window, filters))
        return false;
    NativeStep step(tools, "convolution", std::format("winograd_line_{}", window->sizes.taps()));
    addConvolutionStep(step, chain, postOps,
                       kernels::LineWinograd(processorOf(step, node), window->sizes, filters),
                       step.readRows(node, 1), "winograd_line");
    return true;
}

bool lowerPatches(Chain chain, const PictureWindow& window, const std::vector<NodePostOp>& postOps,
                  const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const Slot slot = tools.builder.inputInCurrentLayout(node.node(), 0);
    const std::optional<Extents> strides = stridesOf(slot);
    if (!strides || window.channels > mostPatchChannels)
        return false;
    NativeStep step(tools, "convolution", "patches");
    const kernels::PatchConvolution kernel(processorOf(step, node), window, node.extents(1)[0],
                                           {(*strides)[0], (*strides)[1], (*strides)[2], (*strides)[3]});
    addConvolutionStep(step, chain, postOps, kernel, step.read(slot), "patches");
    return true;
}

/// Empty for weights that do not suit the fast inner product.
Tensor packFiltersForFip(const Tensor& stored, const kernels::FipWeights& shape, Size taps, int threads) {
    const Tensor weights = stored.unkept();
    const Size channels = shape.depth() / taps;
    const auto tapAfterTap = std::make_unique_for_overwrite<float[]>(weights.size());
    forEachTask(shape.columns(), threads, [&](Size filter, int) {
        shape.table().copy({&weights.values<float>()[filter * shape.depth()], 1, taps},
                           {&tapAfterTap[filter * shape.depth()], channels}, taps, channels);
    });
    return packForFip(shape, {tapAfterTap.get(), 1, shape.depth()}, threads)
        .value_or(Tensor::fromValues(ElementType::F32, {0}, {}));
}

bool lowerFip(Chain chain, const std::vector<NodePostOp>& postOps, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const std::optional<kernels::TapWindow> tapWindow = tapWindowOf(node);
    if (!tapWindow || !node.constant(1))
        return false;
    const PictureWindow window = tapWindow->sizes;
    const kernels::FipWeights shape(tools.table, window.taps() * window.channels, node.extents(1)[0]);
    // Short runs of channels take long to copy.
    if (window.channels < 2 * kernels::widestVector || !suitsFip(shape, window.outputPixels(), tools))
        return false;
    NativeStep step(tools, "convolution", "direct_fip");
    const int threads = processorOf(step, node).threads;
    const Address packed = step.readPacked(node.constant(1)->contentHash() + "direct_fip", [&] {
        return packFiltersForFip(*node.constant(1), shape, window.taps(), threads);
    });
    if (step.lastPacked().size() == 0)
        return false;
    const RowsAddress input = step.readRows(node, 1);
    EpilogueDraft draft(postOps, true, step.read(node, 2), step);
    const ResultRows result = step.writePixels(chain.back());
    const kernels::FipGemm kernel(threads, window.outputPixels(), shape);
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(window, input.in(buffers), packed.in(buffers), result.in(buffers), draft.in(buffers), scratch);
    });
    return true;
}

/// Tries the kernels that are quicker than the direct ones, but take only some convolutions.
bool lowerSpecialCase(Chain chain, const std::vector<NodePostOp>& postOps, const NativeTools& tools) {
    const NodeContext& head = chain.front();
    const bool usesKernels = tools.uses(Optimisation::Kernels);
    if (head.integer("group") != 1)
        return usesKernels && lowerDepthwise(chain, tools);
    const std::optional<PictureWindow> window = pictureWindowOf(head);
    if (window && usesKernels && window->taps() > 1 && lowerPatches(chain, *window, postOps, tools))
        return true;
    if (tools.uses(Optimisation::Winograd) && ((window && lowerWinograd(chain, *window, postOps, tools)) ||
                                               lowerLineWinograd(chain, postOps, tools)))
        return true;
    return usesKernels && lowerFip(chain, postOps, tools);
}

/// The cases in which oneDNN's kernel, once it is generated, was measured to be quicker than the direct ones.
bool isQuickerOnOneDnn(const kernels::TapWindow& window, Size groups, Size filters) {
    const auto& [pictures, channels, down, across] = window.sizes;
    const bool isPicture = down.input > 1;
    const bool isDilated = down.dilation > 1 || across.dilation > 1;
    if (groups == channels && groups == filters)
        return isPicture && !isDilated;
    // It has taller tiles for few filters, and skips the taps that fall in the padding.
    const Size width = filters / groups;
    const bool hasNarrowTiles = width < 2 * kernels::widestVector && width != kernels::widestVector;
    const bool hasShortBlocks = window.isTransposed && across.input < 2 * kernels::tileHeight;
    return hasNarrowTiles || channels / groups <= mostPatchChannels || (isPicture && isDilated) ||
           hasShortBlocks;
}

bool lowerDirect(Chain chain, const std::vector<NodePostOp>& postOps, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    std::optional<kernels::TapWindow> window = tapWindowOf(node);
    if (!window || (!node.constant(1) && !tools.isLastResort)) // Its packing is slow to repeat in each run.
        return false;
    const auto& [pictures, channels, down, across] = window->sizes;
    const Size groups = node.integer("group");
    const Size filters = node.outputExtents()[1];
    const bool isDepthwise = groups == channels && groups == filters;
    if (isQuickerOnOneDnn(*window, groups, filters) && !tools.takesEveryCase())
        return false;

    const char* name = isDepthwise ? "direct_depthwise" : "direct";
    NativeStep step(tools, window->isTransposed ? "deconvolution" : "convolution", name);
    const RowsAddress input = step.readRows(node, 1);
    window->inputStride = input.stride;
    std::string recipe = std::format("{} {}", name, groups);
    if (window->isTransposed)
        recipe += std::format(" transposed {} {} {} {}", down.stride, down.dilation, across.stride,
                              across.dilation);
    const kernels::Processor processor = processorOf(step, node);
    if (isDepthwise)
        addConvolutionStep(step, chain, postOps, kernels::DirectDepthwise(processor, *window), input.data,
                           recipe);
    else
        addConvolutionStep(step, chain, postOps,
                           kernels::DirectConvolution(processor, *window, filters, groups), input.data,
                           recipe);
    return true;
}

} // namespace

bool lowerConvolution(Chain chain, const NativeTools& tools) {
    const NodeContext& head = chain.front();
    if (tools.uses(Optimisation::Kernels) && tools.mayFuse(chain) && lowerMatrixProduct(chain, tools))
        return true;
    if (splitAtLayers(chain).size() > 1)
        return tools.uses(Optimisation::Tiles) && lowerDepthwise(chain, tools);
    const auto postOps = epiloguePostOps(chain);
    if (!tools.mayFuse(chain) || !postOps)
        return false;
    return (head.node().is("Conv") && lowerSpecialCase(chain, *postOps, tools)) ||
           (tools.uses(Optimisation::Kernels) && lowerDirect(chain, *postOps, tools));
}

} // namespace ty::cpu::native
