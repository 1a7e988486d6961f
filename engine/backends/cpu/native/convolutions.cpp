#include "engine/backends/cpu/native/matrix_products.h"
#include "engine/backends/cpu/native/windows.h"
#include "engine/backends/cpu/views.h"
#include "engine/kernels/depthwise.h"
#include "engine/kernels/direct_convolution.h"
#include "engine/kernels/line_winograd.h"
#include "engine/kernels/patch_convolution.h"
#include "engine/kernels/winograd.h"
#include "engine/ops/common/window.h"

#include <algorithm>

namespace ty::cpu::native {
namespace {

using kernels::PictureWindow;

constexpr Size mostPatchChannels = 4;

/// The post-ops for the nodes after the convolution. Empty unless an epilogue can compute all of them.
std::optional<std::vector<NodePostOp>> epiloguePostOps(Chain chain) {
    std::optional<std::vector<NodePostOp>> postOps = postOpsAfterHead(chain);
    return postOps && EpilogueDraft::fits(*postOps, true) ? postOps : std::nullopt;
}

template <class Kernel>
Address readFilters(NativeStep& step, const NodeContext& node, const Kernel& kernel,
                    const std::string& recipe) {
    return step.readPacked(node, 1, recipe, kernel.packedSize(),
                           [kernel](const float* from, float* to) { kernel.pack(from, to); });
}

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

/// `expansion` is the preceding 1×1 convolution with its post-ops. It may be empty.
bool lowerDepthwise(Chain expansion, Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const std::optional<PictureWindow> window = pictureWindowOf(node);
    const auto postOps = epiloguePostOps(chain);
    const auto earlierPostOps = expansion.empty() ? std::vector<NodePostOp>() : epiloguePostOps(expansion);
    const Size groupWidth = node.extents(1)[1];
    if (!window || !postOps || !earlierPostOps || node.extents(1)[0] != window->channels ||
        !kernels::DepthwiseConvolution::suits(*window, groupWidth))
        return false;
    const NodeContext& head = expansion.empty() ? node : expansion.front();
    const std::optional<ops::Matrix> weights = expansion.empty() ? std::nullopt : weightsOfProduct(head);
    if (!expansion.empty() && !weights)
        return false;

    NativeStep step(tools, "convolution",
                    std::format("{}{}", weights ? "expand_" : "", groupWidth > 1 ? "grouped" : "depthwise"));
    const RowsAddress input = step.readRows(head, 1);
    std::optional<kernels::PackedShape> shape;
    Address earlierPacked;
    EpilogueDraft earlierDraft;
    if (weights) {
        earlierPacked = readPackedMatrix(step, *head.constant(1), *weights,
                                         shape.emplace(tools.table, weights->rows, weights->columns));
        earlierDraft = {*earlierPostOps, true, step.read(head, 2), step};
    }
    const kernels::DepthwiseConvolution kernel(processorOf(step, head), *window, groupWidth, shape);
    const Address packed = readFilters(step, node, kernel, "depthwise");
    EpilogueDraft draft(*postOps, true, step.read(node, 2), step);
    const ResultRows result = step.writePixels(chain.back());
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(input.in(buffers), {earlierPacked.in(buffers), earlierDraft.in(buffers)},
               {packed.in(buffers), draft.in(buffers)}, result.in(buffers), scratch);
    });
    return true;
}

/// Tries the kernels that are quicker than the direct ones, but take only some convolutions.
bool lowerSpecialCase(Chain chain, const std::vector<NodePostOp>& postOps, const NativeTools& tools) {
    const NodeContext& head = chain.front();
    const bool usesKernels = tools.uses(Optimisation::Kernels);
    if (head.integer("group") != 1)
        return usesKernels && lowerDepthwise({}, chain, tools);
    const std::optional<PictureWindow> window = pictureWindowOf(head);
    if (window && usesKernels && window->taps() > 1 && lowerPatches(chain, *window, postOps, tools))
        return true;
    return tools.uses(Optimisation::Winograd) && ((window && lowerWinograd(chain, *window, postOps, tools)) ||
                                                  lowerLineWinograd(chain, postOps, tools));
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
    const auto second = std::find_if(chain.begin() + 1, chain.end(),
                                     [](const NodeContext& node) { return node.node().is("Conv"); });
    if (second != chain.end())
        return tools.uses(Optimisation::Tiles) && second->integer("group") > 1 &&
               lowerDepthwise({chain.begin(), second}, {second, chain.end()}, tools);
    const auto postOps = epiloguePostOps(chain);
    if (!tools.mayFuse(chain) || !postOps)
        return false;
    return (head.node().is("Conv") && lowerSpecialCase(chain, *postOps, tools)) ||
           (tools.uses(Optimisation::Kernels) && lowerDirect(chain, *postOps, tools));
}

} // namespace ty::cpu::native
