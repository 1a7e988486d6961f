#include "engine/backends/cpu/native/matrix_products.h"

#include "engine/kernels/gemm_pair.h"
#include "engine/kernels/half_gemm.h"
#include "engine/ops/common/window.h"

namespace ty::cpu::native {
namespace {

/// Smaller matrices stay in a cache, so they gain nothing from narrower weights.
constexpr Size leastWeightsInHalves = 1 << 16;

bool isPointwise(const NodeContext& node) {
    return node.integer("group") == 1 &&
           std::ranges::all_of(ops::windowOf(node), [](const ops::WindowAxis& axis) {
               return axis.kernel == 1 && axis.stride == 1 && axis.input == axis.output;
           });
}

/// The right-hand matrix of a linear layer or a 1×1 convolution, if its weights are constant and its bias is
/// plain.
std::optional<ops::Matrix> weightsOfProduct(const NodeContext& node) {
    if (!node.traits().multipliesFloats() || !node.constant(1))
        return std::nullopt;
    const Extents extents = node.extents(1);
    if (node.node().is("Conv") && isPointwise(node))
        return ops::Matrix::rowMajor(extents[0], extents[1]).transposed();
    if (node.traits().layer != LayerKind::MatrixProduct || extents.size() != 2)
        return std::nullopt;
    if (node.node().is("MatMul"))
        return ops::Matrix::rowMajor(extents[0], extents[1]);
    const ops::Matrix weights = ops::linearProduct(node).b;
    const bool hasPlainBias = !node.has(2) || (node.real("beta") == 1 && paddedToRank(node.extents(2), 2) ==
                                                                             Extents{1, weights.columns});
    const bool isPlain =
        node.type(0).rank() == 2 && !node.flag("transA") && node.real("alpha") == 1 && hasPlainBias;
    return isPlain ? std::optional(weights) : std::nullopt;
}

kernels::FipWeights fipShapeOf(const ProductLayer& layer, const NativeTools& tools) {
    return {tools.table, layer.weights.rows, layer.weights.columns};
}

bool mayUseFip(const ProductLayer& layer, const NativeTools& tools) {
    return suitsFip(fipShapeOf(layer, tools), layer.rows(), tools);
}

bool mayBeInHalves(const ProductLayer& layer, const NativeTools& tools) {
    const auto& [depth, columns, rowStride, columnStride] = layer.weights;
    // Weights that are smaller than the layer's input or result save too little to give up a quicker kernel
    // for.
    const bool prefersFip =
        mayUseFip(layer, tools) && !tools.builder.hasOpenSizes() && layer.rows() >= std::min(depth, columns);
    return !layer.isConvolution() && depth * columns >= leastWeightsInHalves && !prefersFip;
}

template <class Element, class Fill>
Tensor packedTensor(ElementType element, Size count, const Fill& fill) {
    return {element, Extents{count}, [&](std::byte* data) { fill(reinterpret_cast<Element*>(data)); }};
}

/// The weights in the first form that suits their values: in 16 bits if they came from a file of those, which
/// changes none of them, for the fast inner product, or plainly.
Tensor packWeights(const ProductLayer& layer, const NativeTools& tools, const kernels::Processor& processor) {
    const Tensor floats = layer.head().constant(1)->unkept();
    const auto& [depth, columns, rowStride, columnStride] = layer.weights;
    const kernels::Strided matrix{floats.values<float>().data(), rowStride, columnStride};
    if (const auto format =
            mayBeInHalves(layer, tools) ? kernels::halfFormatOf(floats.values<float>()) : std::nullopt) {
        const kernels::HalfGemm halves(processor, layer.rows(), depth, columns);
        return packedTensor<std::uint16_t>(
            format == kernels::HalfFormat::F16 ? ElementType::F16 : ElementType::BF16, halves.packedCount(),
            [&](std::uint16_t* to) { halves.pack(matrix, *format, to); });
    }
    if (mayUseFip(layer, tools)) {
        if (std::optional<Tensor> packed = packForFip(fipShapeOf(layer, tools), matrix, processor.threads))
            return *packed;
    }
    const kernels::PackedShape shape = layer.shape(tools);
    return packedTensor<float>(ElementType::F32, shape.size(),
                               [&](float* to) { shape.pack(matrix, to, processor.threads); });
}

Address readWeights(NativeStep& step, const ProductLayer& layer, const NativeTools& tools) {
    const auto& [depth, columns, rowStride, columnStride] = layer.weights;
    const std::string recipe = std::format("layer {} {} {} {} {} {}", depth, columns, rowStride, columnStride,
                                           mayBeInHalves(layer, tools), mayUseFip(layer, tools));
    return step.readPacked(layer.head().constant(1)->contentHash() + recipe,
                           [&] { return packWeights(layer, tools, step.processorFor(0, depth * columns)); });
}

bool addProductStep(const ProductLayer& layer, const NativeTools& tools) {
    const Size rows = layer.rows();
    // The kernel vectorises along the columns, so very few columns would leave most lanes empty.
    if (layer.weights.columns < 4 && rows > 64 && !tools.takesEveryCase())
        return false;
    NativeStep step(tools, layer.kind(), "product");
    const kernels::PackedShape shape = layer.shape(tools);
    const RowsAddress input = layer.readInput(step);
    const kernels::Processor processor =
        step.processorFor(2.0 * static_cast<double>(rows) * static_cast<double>(shape.size()), shape.size());
    const Address packed = readWeights(step, layer, tools);
    const ElementType element = step.lastPacked().element();
    const bool isPlain = step.lastPacked().size() == shape.size();
    EpilogueDraft draft = layer.readEpilogue(step);
    const ResultRows result = layer.writeResult(step);
    if (element != ElementType::F32) {
        const kernels::HalfGemm kernel(processor, rows, shape.depth(), shape.columns());
        const auto format =
            element == ElementType::F16 ? kernels::HalfFormat::F16 : kernels::HalfFormat::Bf16;
        step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
            kernel(input.in(buffers), {reinterpret_cast<const std::uint16_t*>(packed.in(buffers)), format},
                   result.in(buffers), draft.in(buffers), scratch);
        });
    } else if (isPlain) {
        const kernels::Gemm kernel(processor, rows, shape);
        step.add(0, [=](const KernelBuffers& buffers, float*) mutable {
            kernel(input.in(buffers), packed.in(buffers), result.in(buffers), draft.in(buffers));
        });
    } else {
        const kernels::FipGemm kernel(processor.threads, rows, fipShapeOf(layer, tools));
        step.nameKernel("product_fip");
        step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
            kernel(input.in(buffers), packed.in(buffers), result.in(buffers), draft.in(buffers), scratch);
        });
    }
    return true;
}

bool addPairStep(const ProductLayer& first, const ProductLayer& second, const NativeTools& tools) {
    NativeStep step(tools, first.kind(), "product_pair");
    const Size rows = first.rows();
    const kernels::Processor processor = step.processorFor(first.flops() + second.flops(), 0);
    if (first.isConvolution() != second.isConvolution() || mayUseFip(first, tools) ||
        mayUseFip(second, tools) ||
        !kernels::GemmPair::isWorthwhile(processor.threads, rows, first.weights.columns))
        return false;
    std::vector<Address> packed;
    for (const ProductLayer* layer : {&first, &second}) {
        packed.push_back(readWeights(step, *layer, tools));
        if (step.lastPacked().element() != ElementType::F32)
            return false;
    }
    const RowsAddress input = first.readInput(step);
    std::array drafts{first.readEpilogue(step), second.readEpilogue(step)};
    const ResultRows result = second.writeResult(step);
    const kernels::GemmPair kernel(processor, rows, first.shape(tools), second.shape(tools));
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(input.in(buffers), {packed[0].in(buffers), drafts[0].in(buffers)},
               {packed[1].in(buffers), drafts[1].in(buffers)}, result.in(buffers), scratch);
    });
    return true;
}

} // namespace

ResultRows ProductLayer::writeResult(NativeStep& step) const {
    if (isConvolution())
        return step.writePixels(chain.back());
    step.writeResult(chain.back(), nullptr);
    return {weights.columns};
}

std::vector<Chain> splitAtLayers(Chain chain) {
    std::vector<Chain> layers;
    for (auto start = chain.begin(); start != chain.end();) {
        const auto next = std::find_if(
            start + 1, chain.end(), [](const NodeContext& node) { return node.traits().multipliesFloats(); });
        layers.emplace_back(std::exchange(start, next), next);
    }
    return layers;
}

std::optional<ProductLayer> productLayerOf(Chain chain) {
    const std::optional<ops::Matrix> weights = weightsOfProduct(chain.front());
    const bool isConvolution = chain.front().node().is("Conv");
    std::optional<std::vector<NodePostOp>> postOps =
        weights ? postOpsAfterHead(chain, !isConvolution) : std::nullopt;
    if (!weights || !postOps || !EpilogueDraft::fits(*postOps, isConvolution))
        return std::nullopt;
    return ProductLayer{chain, *weights, std::move(*postOps)};
}

Address readPackedMatrix(NativeStep& step, const Tensor& weights, const ops::Matrix& layout,
                         const kernels::PackedShape& shape) {
    return step.readPacked(
        weights, "product " + std::to_string(layout.rowStride) + " " + std::to_string(layout.columnStride),
        shape.size(), [&](const float* from, float* to) {
            shape.pack({from, layout.rowStride, layout.columnStride}, to,
                       step.processorFor(0, shape.size()).threads);
        });
}

bool suitsFip(const kernels::FipWeights& shape, Size rows, const NativeTools& tools) {
    // With open sizes the rows do not count, so that all plans share one packed copy.
    return tools.uses(Optimisation::Fip) && kernels::hasSpareAdders() &&
           kernels::FipGemm::isWorthwhile(shape.depth(), shape.columns()) &&
           (tools.builder.hasOpenSizes() || rows >= 16 * kernels::tileHeight);
}

std::optional<Tensor> packForFip(const kernels::FipWeights& shape, kernels::Strided matrix, int threads) {
    bool isDense = false;
    const Tensor packed = packedTensor<float>(ElementType::F32, shape.size(),
                                              [&](float* to) { isDense = shape.pack(matrix, to, threads); });
    return isDense ? std::optional(packed) : std::nullopt;
}

bool lowerMatrixProduct(Chain chain, const NativeTools& tools) {
    const std::vector<Chain> layers = splitAtLayers(chain);
    const std::optional<ProductLayer> first = layers.size() <= 2 ? productLayerOf(layers[0]) : std::nullopt;
    if (!first)
        return false;
    if (layers.size() == 1)
        return addProductStep(*first, tools);
    const std::optional<ProductLayer> second = productLayerOf(layers[1]);
    return second && tools.uses(Optimisation::Tiles) && addPairStep(*first, *second, tools);
}

} // namespace ty::cpu::native
