#include "engine/core/strided_walk.h"
#include "engine/ops/common/matrix.h"
#include "engine/ops/families.h"

#include <cmath>

namespace ty::ops {
namespace {

/// A vector counts as a row on the left, and as a column on the right.
Shape matricesAt(const NodeContext& context, int port) {
    Shape shape = context.shape(port);
    if (shape.empty())
        failAt(port, "a scalar has no matrix product; use Multiply");
    if (shape.size() == 1)
        shape.insert(shape.begin() + (port == 0 ? 0 : 1), 1);
    return shape;
}

Shape batchOf(const Shape& matrices) { return {matrices.begin(), matrices.end() - 2}; }

Types inferProduct(const NodeContext& context) {
    requireNumeric(context);
    requireOneElementType(context);
    return {{context.element(), productShape(context)}};
}

std::vector<ParameterSpec> productParameters(const NodeContext& context) {
    if (!context.find<std::int64_t>("units"))
        return {};
    matricesAt(context, 0);
    const std::int64_t features = fixedSize(context, context.type(0).rank() - 1, "features");
    return {
        {1, Extents{features, positive(context, "units")}, 0, std::sqrt(3 / static_cast<double>(features))}};
}

Attribute measureProductUnits(const NodeContext& context) {
    if (!context.node().boundWeight(1) || context.type(1).rank() != 2 || !isFloat(context.element(1)))
        fail("B is no matrix of weights");
    return context.shape(1)[1].size();
}

void linkProduct(ChannelLinks& links) {
    const int leftRank = links.context().type(0).rank();
    const int rightRank = links.context().type(1).rank();
    links.tie(links.input(0, -1), links.input(1, rightRank == 1 ? 0 : -2));
    if (rightRank == 1)
        return;
    links.tie(links.input(1, -1), links.output(0, -1));
    links.countInAttribute(links.output(0, -1), "units");
    if (leftRank > 1) {
        links.tie(links.input(0, -2), links.output(0, -2));
        links.tieBroadcast(0, 2);
        links.tieBroadcast(1, 2);
    }
    if (rightRank == 2)
        links.project({.inputAxis = leftRank - 1, .outputAxis = leftRank - 1, .hasInputsFirst = true});
}

template <class T>
Kernel productKernel(const NodeContext& context) {
    const BatchedProduct batched = batchedProduct(context);
    return [product = batched.product, walk = productWalk(batched),
            count = elementCount(context.outputExtents())](const KernelBuffers& buffers) {
        std::fill_n(buffers.out<T>(), count, T{});
        walk.run([&](const auto& at) {
            product.addTo(buffers.out<T>() + at[2], buffers.in<T>(0) + at[0], buffers.in<T>(1) + at[1]);
        });
    };
}

template <class T>
BackwardKernel productBackward(const NodeContext& context) {
    const BatchedProduct batched = batchedProduct(context);
    return [product = batched.product, walk = productWalk(batched)](const BackwardBuffers& buffers) {
        walk.run([&](const auto& at) {
            if (T* toA = buffers.gradient<T>(0))
                product.forGradientOfA().addTo(toA + at[0], buffers.gradOutput<T>() + at[2],
                                               buffers.in<T>(1) + at[1]);
            if (T* toB = buffers.gradient<T>(1))
                product.forGradientOfB().addTo(toB + at[1], buffers.in<T>(0) + at[0],
                                               buffers.gradOutput<T>() + at[2]);
        });
    };
}

} // namespace

Shape productShape(const NodeContext& context, int rightPort) {
    const Shape a = matricesAt(context, 0);
    const Shape b = matricesAt(context, rightPort);
    if (a.back().conflictsWith(b[b.size() - 2]))
        failAt(rightPort, "A has {} columns, but B has {} rows", toString(a.back()),
               toString(b[b.size() - 2]));
    Shape shape = broadcast(batchOf(a), batchOf(b));
    if (context.type(0).rank() > 1)
        shape.push_back(a[a.size() - 2]);
    if (context.type(rightPort).rank() > 1)
        shape.push_back(b.back());
    return shape;
}

double productFlops(const NodeContext& context) {
    return 2 * static_cast<double>(elementCount(context.outputExtents())) *
           static_cast<double>(context.extents(0).back());
}

StridedWalk<3> productWalk(const BatchedProduct& batched) {
    const auto stridesOf = [](const Extents& batch, const Matrix& matrix) {
        Extents strides = broadcastStrides(batch, batch.size());
        for (std::int64_t& stride : strides)
            stride *= matrix.rows * matrix.columns;
        return strides;
    };
    const auto& [product, batch, inputBatches] = batched;
    return {batch,
            {stridesOf(inputBatches[0], product.a), stridesOf(inputBatches[1], product.b),
             stridesOf(batch, product.c)}};
}

BatchedProduct batchedProduct(const NodeContext& context, int rightPort) {
    const Shape a = matricesAt(context, 0);
    const Shape b = matricesAt(context, rightPort);
    const Extents batch = toExtents(broadcast(batchOf(a), batchOf(b)));
    const std::int64_t rows = a[a.size() - 2].size();
    const std::int64_t depth = a.back().size();
    const std::int64_t columns = b.back().size();
    return {
        {Matrix::rowMajor(rows, depth), Matrix::rowMajor(depth, columns), Matrix::rowMajor(rows, columns)},
        batch,
        {paddedToRank(toExtents(batchOf(a)), batch.size()),
         paddedToRank(toExtents(batchOf(b)), batch.size())}};
}

void addMatrixProduct(Registry& registry) {
    registry.add({
        .type = "MatMul",
        .traits = {.layer = LayerKind::MatrixProduct},
        .title = "Matrix product",
        .namePrefix = "product",
        .category = Category::Maths,
        .aliases = {"dot", "mm", "bmm"},
        .help = "Multiplies the matrices in the last two axes of A and B, as NumPy's matmul does.",
        .inputs =
            {{"A"},
             {.name = "B", .kind = PortKind::Operand, .role = WeightRole::Trainable, .sizedBy = "units"}},
        .attributes = {{.name = "units",
                        .label = "Units",
                        .measure = measureProductUnits,
                        .isForSizing = true,
                        .replaces = {"width"},
                        .help =
                            "Makes B a learned matrix with this many columns: a linear layer for sequences."},
                       widthAttribute("units", "features")},
        .infer = inferProduct,
        .kernel =
            forNumbers([]<class T>(T, const NodeContext& context) { return productKernel<T>(context); }),
        .flops = productFlops,
        .parameters = productParameters,
        .channels = linkProduct,
        .gradient =
            [](GradientBuilder& builder) {
                builder.giveByKernel({0}, {.inputs = {1}});
                builder.giveByKernel({1}, {.inputs = {0}});
            },
        .backward =
            forFloats([]<class T>(T, const NodeContext& context) { return productBackward<T>(context); }),
    });
}

} // namespace ty::ops
