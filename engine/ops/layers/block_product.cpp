#include "engine/ops/common/decoder_layers.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"

#include <bit>
#include <numeric>

namespace ty::ops {
namespace block_product {
namespace {

std::int64_t packedZeroBytes(const kernels::BlockWeights& sizes) {
    return kernels::partsOf(sizes.blocks() * sizes.bits, 8);
}

/// Files store these arrays with one, two or three axes.
void requireArray(const NodeContext& context, int port, ElementType element, const Dim& count) {
    if (context.element(port) != element || product(context.shape(port)) != count)
        failAt(port, "its {} must be {} values of {}, not {}", context.definition().inputName(port),
               toString(count), nameOf(element), toString(context.type(port)));
}

std::vector<TensorType> infer(const NodeContext& context) {
    const kernels::BlockWeights sizes = sizesOf(context);
    Shape shape = context.shape(Input);
    if (context.element() != ElementType::F32 || shape.empty() || shape.back().conflictsWith(sizes.depth))
        failAt(Input, "expected {} features of f32, got {}", sizes.depth, toString(context.type(Input)));
    if (context.has(GroupIndices))
        failAt(GroupIndices, "blocks that g_idx has reordered are not supported");

    const Dim blocks = Dim(sizes.columns) * sizes.blocks();
    requireArray(context, Codes, ElementType::U8, blocks * (sizes.blockDepth * sizes.bits / 8));
    requireArray(context, Scales, ElementType::F32, blocks);
    if (context.has(ZeroPoints) && context.element(ZeroPoints) == ElementType::U8)
        requireArray(context, ZeroPoints, ElementType::U8, Dim(sizes.columns) * packedZeroBytes(sizes));
    else if (context.has(ZeroPoints))
        requireArray(context, ZeroPoints, ElementType::F32, blocks);
    if (context.has(Bias))
        requireVector(context, Bias, sizes.columns, "output");
    shape.back() = sizes.columns;
    return {{ElementType::F32, shape}};
}

Kernel kernel(const NodeContext& context) {
    const kernels::BlockWeights sizes = sizesOf(context);
    return [weights = sizes, rows = elementCount(context.extents(Input)) / sizes.depth,
            zeroElement = context.has(ZeroPoints) ? context.element(ZeroPoints) : ElementType::F32,
            column = std::vector<float>(sizes.depth)](const KernelBuffers& buffers) mutable {
        const std::vector<float> zeroPoints =
            zeroPointsOf(weights, zeroElement, buffers.in<std::byte>(ZeroPoints));
        weights.codes = buffers.in<std::uint8_t>(Codes);
        weights.scales = buffers.in<float>(Scales);
        weights.zeroPoints = zeroPoints.empty() ? nullptr : zeroPoints.data();
        const auto* bias = buffers.in<float>(Bias);
        for (std::int64_t at = 0; at < weights.columns; ++at) {
            weights.dequantise(at, column.data());
            for (std::int64_t row = 0; row < rows; ++row)
                buffers.out<float>()[row * weights.columns + at] = static_cast<float>(std::inner_product(
                    column.begin(), column.end(), buffers.in<float>(Input) + row * weights.depth,
                    bias ? double{bias[at]} : 0.0));
        }
    };
}

Types inferRows(const NodeContext& context) {
    Shape shape = context.shape(Input);
    shape.insert(shape.end(), {sizesOf(context).blocks(), sizesOf(context).blockDepth});
    return {{ElementType::F32, shape}};
}

Kernel rowsKernel(const NodeContext& context) {
    return [weights = sizesOf(context), count = elementCount(context.extents(Input)),
            element = context.element()](const KernelBuffers& buffers) mutable {
        weights.codes = buffers.in<std::uint8_t>(Codes);
        weights.scales = buffers.in<float>(Scales);
        for (std::int64_t at = 0; at < count; ++at)
            weights.dequantise(rowAt(weights, element, buffers.inputs[Input], at),
                               buffers.out<float>() + at * weights.depth);
    };
}

} // namespace

std::int64_t rowAt(const kernels::BlockWeights& sizes, ElementType element, const std::byte* indices,
                   std::int64_t at) {
    const std::int64_t index = loadIndex(element, indices, at);
    if (index < -sizes.columns || index >= sizes.columns)
        fail("the index {} is outside its {} rows", index, sizes.columns);
    return index < 0 ? index + sizes.columns : index;
}

kernels::BlockWeights sizesOf(const NodeContext& context) {
    constexpr std::int64_t shallowest = 16;
    const kernels::BlockWeights sizes{positive(context, "K"), positive(context, "N"),
                                      positive(context, "block_size"),
                                      static_cast<int>(context.integer("bits"))};
    if (sizes.blockDepth < shallowest || !std::has_single_bit(static_cast<std::uint64_t>(sizes.blockDepth)))
        fail("its block size must be a power of two from {}, not {}", shallowest, sizes.blockDepth);
    if (std::max({sizes.depth, sizes.columns, sizes.blockDepth}) > std::numeric_limits<std::int32_t>::max())
        fail("its sizes are too large");
    return sizes;
}

std::vector<float> zeroPointsOf(const kernels::BlockWeights& sizes, ElementType element,
                                const std::byte* stored) {
    std::vector<float> points(stored ? sizes.columns * sizes.blocks() : 0);
    for (std::int64_t at = 0; at < std::ssize(points); ++at) {
        const std::int64_t bit =
            at / sizes.blocks() * packedZeroBytes(sizes) * 8 + at % sizes.blocks() * sizes.bits;
        points[at] =
            element == ElementType::F32
                ? reinterpret_cast<const float*>(stored)[at]
                : static_cast<float>(std::to_integer<int>(stored[bit / 8] >> (bit % 8)) % (1 << sizes.bits));
    }
    return points;
}

} // namespace block_product

void addBlockProduct(Registry& registry) {
    using namespace block_product;
    const auto stored = [](const char* port) { return parameterPort(port, WeightRole::Constant); };
    const Operator product{
        .type = std::string(name.type),
        .domain = std::string(name.domain),
        .opsets = {.last = 1},
        .traits = {.layer = LayerKind::MatrixProduct,
                   .quantised = QuantisedRole::BlockQuantisedLayer,
                   .quantisedWeightPort = Codes},
        .title = "Block-quantised linear",
        .namePrefix = "linear",
        .category = Category::Quantise,
        .help =
            "A linear layer whose weights are codes of 4 or 8 bits, with a scale for each block of features.",
        .inputs = {{"A"},
                   stored("B"),
                   stored("scales"),
                   optionalPort(stored("zero_points")),
                   optionalPort(stored("g_idx")),
                   optionalPort(stored("bias"))},
        .attributes = {{.name = "K", .help = "The number of features that it reads."},
                       {.name = "N", .help = "The number of features that it gives."},
                       {.name = "bits",
                        .fallback = std::int64_t{4},
                        .choices = {{std::int64_t{4}, "4 bits"}, {std::int64_t{8}, "8 bits"}},
                        .help = "The width of a code."},
                       {.name = "block_size", .help = "How many features share a scale."},
                       integerAttribute(
                           "accuracy_level", "Accuracy level", 0,
                           "4 lets the input be rounded to 8 bits, which is much faster. Any other "
                           "level computes in f32.")},
        .infer = infer,
        .kernel = kernel,
        .flops =
            [](const NodeContext& context) {
                return 2.0 * static_cast<double>(elementCount(context.extents(Input))) *
                       static_cast<double>(context.integer("N"));
            },
        .summary =
            [](const NodeContext& context) {
                return std::format("{} → {} · {} bits", context.integer("K"), context.integer("N"),
                                   context.integer("bits"));
            },
        .lacksGradient = true,
        .stepKind = "matmul",
    };
    registry.add(product);
    registry.add({
        .type = std::string(own::blockRows.type),
        .domain = std::string(ownDomain),
        .inputs = product.inputs,
        .attributes = product.attributes,
        .infer = inferRows,
        .kernel = rowsKernel,
        .lacksGradient = true,
        .stepKind = "gather",
        .isInternal = true,
    });
}

} // namespace ty::ops
