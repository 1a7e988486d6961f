#include "engine/backends/cpu/native/matrix_products.h"

#include "engine/kernels/gemm_pair.h"
#include "engine/kernels/half_gemm.h"
#include "engine/ops/common/window.h"

namespace ty::cpu::native {
namespace {

/// Smaller matrices stay in a cache, so they gain nothing from narrower weights.
constexpr Size leastWeightsInHalves = 1 << 16;

/// Weights that came from a file of 16 bits are packed in 16 bits again, which changes none of them.
Address readSmallestPacked(NativeStep& step, const Tensor& stored, const ops::Matrix& weights,
                           const kernels::PackedShape& shape, const kernels::HalfGemm& halves) {
    const std::string recipe = std::format("smallest {} {} {} {}", weights.rows, weights.columns,
                                           weights.rowStride, weights.columnStride);
    return step.readPacked(stored.contentHash() + recipe, [&] {
        const Tensor floats = stored.unkept();
        const kernels::Strided matrix{floats.values<float>().data(), weights.rowStride, weights.columnStride};
        const std::optional<kernels::HalfFormat> format = kernels::halfFormatOf(floats.values<float>());
        if (!format)
            return Tensor(ElementType::F32, Extents{shape.size()}, [&](std::byte* data) {
                shape.pack(matrix, reinterpret_cast<float*>(data),
                           step.processorFor(0, shape.size()).threads);
            });
        return Tensor(format == kernels::HalfFormat::F16 ? ElementType::F16 : ElementType::BF16,
                      Extents{halves.packedCount()}, [&](std::byte* data) {
                          halves.pack(matrix, *format, reinterpret_cast<std::uint16_t*>(data));
                      });
    });
}

bool isPointwise(const NodeContext& node) {
    return node.integer("group") == 1 &&
           std::ranges::all_of(ops::windowOf(node), [](const ops::WindowAxis& axis) {
               return axis.kernel == 1 && axis.stride == 1 && axis.input == axis.output;
           });
}

/// A linear layer or a 1×1 convolution, with the nodes after it.
struct ProductLayer {
    Chain chain;
    ops::Matrix weights;
    std::vector<NodePostOp> postOps;

    const NodeContext& head() const { return chain.front(); }
    bool isConvolution() const { return head().node().is("Conv"); }
    const char* kind() const { return isConvolution() ? "convolution" : "matmul"; }
    Size rows() const { return elementCount(head().extents(0)) / weights.rows; }
    double flops() const {
        return 2 * static_cast<double>(rows()) * static_cast<double>(weights.rows * weights.columns);
    }
    bool mayBeInHalves() const {
        return !isConvolution() && weights.rows * weights.columns >= leastWeightsInHalves;
    }

    RowsAddress readInput(NativeStep& step) const {
        return step.readRows(head(), isConvolution() ? 1 : head().type(0).rank() - 1);
    }
    EpilogueDraft readEpilogue(NativeStep& step) const {
        return {postOps, isConvolution(), step.read(head(), 2), step};
    }
    ResultRows writeResult(NativeStep& step) const {
        if (isConvolution())
            return step.writePixels(chain.back());
        step.writeResult(chain.back(), nullptr);
        return {weights.columns};
    }
};

std::optional<ProductLayer> productLayerOf(Chain chain) {
    const std::optional<ops::Matrix> weights = weightsOfProduct(chain.front());
    const bool isConvolution = chain.front().node().is("Conv");
    std::optional<std::vector<NodePostOp>> postOps =
        weights ? postOpsAfterHead(chain, !isConvolution) : std::nullopt;
    if (!weights || !postOps || !EpilogueDraft::fits(*postOps, isConvolution))
        return std::nullopt;
    return ProductLayer{chain, *weights, std::move(*postOps)};
}

/// Either f32, or 16 bits as `step` then tells.
Address readWeights(NativeStep& step, const ProductLayer& layer, const kernels::PackedShape& shape,
                    const kernels::HalfGemm& halves) {
    const Tensor& stored = *layer.head().constant(1);
    return layer.mayBeInHalves() ? readSmallestPacked(step, stored, layer.weights, shape, halves)
                                 : readPackedMatrix(step, stored, layer.weights, shape);
}

bool addProductStep(const ProductLayer& layer, const NativeTools& tools) {
    const Size rows = layer.rows();
    // The kernel vectorises along the columns, so very few columns would leave most lanes empty.
    if (layer.weights.columns < 4 && rows > 64 && !tools.takesEveryCase())
        return false;
    NativeStep step(tools, layer.kind(), "product");
    const kernels::PackedShape shape(tools.table, layer.weights.rows, layer.weights.columns);
    const RowsAddress input = layer.readInput(step);
    const kernels::Processor processor =
        step.processorFor(2.0 * static_cast<double>(rows) * static_cast<double>(shape.size()), shape.size());
    const kernels::HalfGemm halves(processor, rows, shape.depth(), shape.columns());
    const Address packed = readWeights(step, layer, shape, halves);
    EpilogueDraft draft = layer.readEpilogue(step);
    const ResultRows result = layer.writeResult(step);
    if (step.packedElement() != ElementType::F32) {
        const auto format =
            step.packedElement() == ElementType::F16 ? kernels::HalfFormat::F16 : kernels::HalfFormat::Bf16;
        step.add(halves.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
            halves(input.in(buffers), {reinterpret_cast<const std::uint16_t*>(packed.in(buffers)), format},
                   result.in(buffers), draft.in(buffers), scratch);
        });
        return true;
    }
    const kernels::Gemm kernel(processor, rows, shape);
    step.add(0, [=](const KernelBuffers& buffers, float*) mutable {
        kernel(input.in(buffers), packed.in(buffers), result.in(buffers), draft.in(buffers));
    });
    return true;
}

bool addPairStep(const ProductLayer& first, const ProductLayer& second, const NativeTools& tools) {
    NativeStep step(tools, first.kind(), "product_pair");
    const Size rows = first.rows();
    const kernels::Processor processor = step.processorFor(first.flops() + second.flops(), 0);
    if (first.isConvolution() != second.isConvolution() ||
        !kernels::GemmPair::isWorthwhile(processor.threads, rows, first.weights.columns))
        return false;
    std::vector<kernels::PackedShape> shapes;
    std::vector<Address> packed;
    for (const ProductLayer* layer : {&first, &second}) {
        const kernels::PackedShape& shape =
            shapes.emplace_back(tools.table, layer->weights.rows, layer->weights.columns);
        packed.push_back(readWeights(step, *layer, shape, {processor, rows, shape.depth(), shape.columns()}));
        if (step.packedElement() != ElementType::F32)
            return false;
    }
    const RowsAddress input = first.readInput(step);
    std::array drafts{first.readEpilogue(step), second.readEpilogue(step)};
    const ResultRows result = second.writeResult(step);
    const kernels::GemmPair kernel(processor, rows, shapes[0], shapes[1]);
    step.add(kernel.scratchSize(), [=](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(input.in(buffers), {packed[0].in(buffers), drafts[0].in(buffers)},
               {packed[1].in(buffers), drafts[1].in(buffers)}, result.in(buffers), scratch);
    });
    return true;
}

} // namespace

Address readPackedMatrix(NativeStep& step, const Tensor& weights, const ops::Matrix& layout,
                         const kernels::PackedShape& shape) {
    return step.readPacked(
        weights, "product " + std::to_string(layout.rowStride) + " " + std::to_string(layout.columnStride),
        shape.size(), [&](const float* from, float* to) {
            shape.pack({from, layout.rowStride, layout.columnStride}, to,
                       step.processorFor(0, shape.size()).threads);
        });
}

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

bool lowerMatrixProduct(Chain chain, const NativeTools& tools) {
    const auto next = std::find_if(chain.begin() + 1, chain.end(),
                                   [](const NodeContext& node) { return node.traits().multipliesFloats(); });
    const std::optional<ProductLayer> first = productLayerOf({chain.begin(), next});
    if (!first)
        return false;
    if (next == chain.end())
        return addProductStep(*first, tools);
    const std::optional<ProductLayer> second = productLayerOf({next, chain.end()});
    return second && tools.uses(Optimisation::Tiles) && addPairStep(*first, *second, tools);
}

} // namespace ty::cpu::native
