#include "engine/onednn/lowerings.h"

#include "engine/core/strided_walk.h"
#include "engine/ops/softmax.h"
#include "engine/ops/window.h"

#include <algorithm>

namespace ty::onednn {
namespace {

using dnnl::algorithm;
constexpr auto inference = dnnl::prop_kind::forward_inference;

/// For training, a primitive also writes the workspace that its backward one reads.
dnnl::prop_kind propagationOf(const NodeContext& node) {
    return node.node().feedsBackward ? dnnl::prop_kind::forward_training : inference;
}

bool isRowMajor(const Desc& desc) { return layoutOf(desc) == nullptr; }

std::optional<Primitive> lowerConvolution(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    const WindowDims window(ops::windowOf(node));
    const Extents weights = groupedWeights(node);
    std::vector<Operand> operands{{DNNL_ARG_SRC, 0}, {DNNL_ARG_WEIGHTS, 1, rowMajor(weights)}};
    if (node.has(2))
        operands.push_back({DNNL_ARG_BIAS, 2});
    return Primitive{"convolution",
                     dnnl::convolution_forward::primitive_desc(
                         cpuEngine(), inference, algorithm::convolution_direct, anyLayout(node.extents(0)),
                         anyLayout(weights), node.has(2) ? rowMajor(node.extents(2)) : Desc(),
                         anyLayout(node.outputExtents()), window.strides, window.gaps, window.padBegin,
                         window.padEnd, request.attributes),
                     operands};
}

std::optional<Primitive> lowerLinear(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    if (node.real("alpha") != 1 || (node.has(2) && node.real("beta") != 1))
        return std::nullopt;
    const ops::Product product = ops::linearProduct(node);
    const Desc input = matricesDesc({}, product.a);
    const Desc weights = matricesDesc({}, product.b);
    const Desc bias = node.has(2) ? rowMajor(paddedToRank(node.extents(2), 2)) : Desc();
    std::vector<Operand> operands{{DNNL_ARG_SRC, 0, input}, {DNNL_ARG_WEIGHTS, 1, weights}};
    if (node.has(2))
        operands.push_back({DNNL_ARG_BIAS, 2, bias});
    // Packing pays only when it is done once.
    const Desc packed = node.constant(1) ? anyLayout(weights.get_dims()) : weights;
    return Primitive{"matmul",
                     dnnl::matmul::primitive_desc(cpuEngine(), input, packed, bias,
                                                  matricesDesc({}, product.c), request.attributes),
                     operands};
}

std::optional<Primitive> lowerMatrixProduct(const LoweringRequest& request) {
    const auto [product, batch, inputBatches] = ops::batchedProduct(request.node);
    const Desc left = matricesDesc(inputBatches[0], product.a);
    const Desc right = matricesDesc(inputBatches[1], product.b);
    return Primitive{"matmul",
                     dnnl::matmul::primitive_desc(
                         cpuEngine(), left, request.node.constant(1) ? anyLayout(right.get_dims()) : right,
                         matricesDesc(batch, product.c), request.attributes),
                     {{DNNL_ARG_SRC, 0, left}, {DNNL_ARG_WEIGHTS, 1, right}}};
}

std::optional<Primitive> lowerPooling(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    if (node.definition().attribute("divide") && !node.flag("divide"))
        return std::nullopt;
    const ops::Window window = ops::windowOf(node);
    const bool countsPadding = node.node().is("AveragePool") && node.flag("count_include_pad");
    for (const ops::WindowAxis& axis : window) {
        // oneDNN would count the overhang of `ceil_mode` as padding, which ONNX does not.
        if (axis.dilation != 1 || (countsPadding && axis.overhang() > axis.padEnd))
            return std::nullopt;
    }
    const algorithm average =
        countsPadding ? algorithm::pooling_avg_include_padding : algorithm::pooling_avg_exclude_padding;
    const WindowDims dims(window);
    return Primitive{"pooling",
                     dnnl::pooling_forward::primitive_desc(
                         cpuEngine(), propagationOf(node),
                         node.node().op.ends_with("MaxPool") ? algorithm::pooling_max : average,
                         request.inputs[0], anyLayout(node.outputExtents()), dims.strides, dims.kernel,
                         dims.gaps, dims.padBegin, dims.padEnd, request.attributes),
                     {{DNNL_ARG_SRC, 0}}};
}

/// A mean over all spatial axes is how PyTorch's newer exporter writes global average pooling.
std::optional<Primitive> lowerSpatialMean(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    const int rank = node.type(0).rank();
    if (rank < 3 || rank > 5 || !node.flag("keepdims") ||
        !std::ranges::equal(ops::chosenAxes(node), std::views::iota(2, rank)))
        return std::nullopt;
    return lowerPooling(request);
}

std::optional<Primitive> lowerBatchNorm(const LoweringRequest& request) {
    using Flags = dnnl::normalization_flags;
    const NodeContext& node = request.node;
    const bool hasStoredStatistics = node.has(3);
    Primitive primitive{"batch_normalization", {}, {{DNNL_ARG_SRC, 0}}};
    Flags flags = Flags::none;
    for (const auto& [argument, port, flag] : {std::tuple{DNNL_ARG_SCALE, 1, Flags::use_scale},
                                               {DNNL_ARG_SHIFT, 2, Flags::use_shift},
                                               {DNNL_ARG_MEAN, 3, Flags::use_global_stats},
                                               {DNNL_ARG_VARIANCE, 4, Flags::use_global_stats}}) {
        if (node.has(port)) {
            primitive.operands.push_back({argument, port});
            flags |= flag;
        }
    }
    if (!hasStoredStatistics)
        primitive.results.insert(primitive.results.end(), {{DNNL_ARG_MEAN, 1}, {DNNL_ARG_VARIANCE, 2}});
    primitive.descriptor = dnnl::batch_normalization_forward::primitive_desc(
        cpuEngine(), hasStoredStatistics ? inference : dnnl::prop_kind::forward_training, request.inputs[0],
        request.inputs[0], node.real("epsilon"), flags, request.attributes);
    return primitive;
}

std::optional<Primitive> lowerLocalResponseNorm(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    if (node.integer("size") % 2 == 0)
        return std::nullopt; // oneDNN sums one channel fewer than ONNX does.
    const Desc& data = request.inputs[0];
    return Primitive{
        "lrn",
        dnnl::lrn_forward::primitive_desc(cpuEngine(), propagationOf(node), algorithm::lrn_across_channels,
                                          data, data, node.integer("size"), node.real("alpha"),
                                          node.real("beta"), node.real("bias"), request.attributes),
        {{DNNL_ARG_SRC, 0}}};
}

std::optional<Primitive> lowerRelu(const LoweringRequest& request) {
    const Desc& data = request.inputs[0];
    return Primitive{"eltwise",
                     dnnl::eltwise_forward::primitive_desc(cpuEngine(), inference, algorithm::eltwise_relu,
                                                           data, data, 0, 0, request.attributes),
                     {{DNNL_ARG_SRC, 0}}};
}

std::optional<Primitive> lowerSoftmax(const LoweringRequest& request) {
    const ops::AxisSplit split = ops::softmaxSplit(request.node);
    const Desc data = rowMajor({split.outer, split.length, split.inner});
    return Primitive{"softmax",
                     dnnl::softmax_forward::primitive_desc(cpuEngine(), inference,
                                                           algorithm::softmax_accurate, data, data, 1,
                                                           request.attributes),
                     {{DNNL_ARG_SRC, 0, data}}};
}

/// Where the operator commutes, the operand that has the result's shape and the better layout goes first.
std::optional<Primitive> lowerBinary(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    const Extents result = node.outputExtents();
    const auto isFull = [&](int port) { return node.extents(port) == result; };
    static const std::map<std::string_view, algorithm> algorithms{{"Add", algorithm::binary_add},
                                                                  {"Sum", algorithm::binary_add},
                                                                  {"Mul", algorithm::binary_mul},
                                                                  {"Sub", algorithm::binary_sub},
                                                                  {"Div", algorithm::binary_div}};
    const bool commutes = !node.node().is("Sub") && !node.node().is("Div");
    const int first = commutes && isFull(1) && (!isFull(0) || isRowMajor(request.inputs[0])) ? 1 : 0;
    const int second = 1 - first;
    if (!isFull(first))
        return std::nullopt;
    const Desc& data = request.inputs[first];
    const std::optional<Desc> view =
        isFull(second) ? std::nullopt
                       : std::optional(rowMajor(paddedToRank(node.extents(second), result.size())));
    return Primitive{"binary",
                     dnnl::binary::primitive_desc(cpuEngine(), algorithms.at(node.node().op), data,
                                                  view.value_or(data), data, request.attributes),
                     {{DNNL_ARG_SRC_0, first}, {DNNL_ARG_SRC_1, second, view}}};
}

std::optional<Primitive> lowerSum(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    if (request.inputs.size() == 2)
        return lowerBinary(request);
    std::vector<Operand> operands;
    for (int port = 0; port < node.node().inputCount(); ++port) {
        if (node.extents(port) != node.extents(0))
            return std::nullopt;
        operands.push_back({DNNL_ARG_MULTIPLE_SRC + port, port});
    }
    const Desc& data = request.inputs[0];
    return Primitive{"sum",
                     dnnl::sum::primitive_desc(cpuEngine(), data, std::vector(operands.size(), 1.0F),
                                               std::vector(operands.size(), data), request.attributes),
                     operands};
}

/// Only inputs of one layout get the fast kernel, and blocked ones would need whole blocks of channels.
std::optional<Primitive> lowerConcat(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    const auto layout = std::ranges::all_of(request.inputs, isRowMajor) ? rowMajor : channelsLast;
    std::vector<Desc> inputs;
    std::vector<Operand> operands;
    for (int port = 0; port < node.node().inputCount(); ++port) {
        inputs.push_back(layout(node.extents(port)));
        operands.push_back({DNNL_ARG_MULTIPLE_SRC + port, port});
    }
    const int axis = ops::resolveAxis(node.integer("axis"), node.type(0).rank());
    return Primitive{"concat",
                     dnnl::concat::primitive_desc(cpuEngine(), layout(node.outputExtents()), axis, inputs,
                                                  request.attributes),
                     operands};
}

} // namespace

WindowDims::WindowDims(const ops::Window& window) {
    for (const ops::WindowAxis& axis : window) {
        kernel.push_back(axis.kernel);
        strides.push_back(axis.stride);
        gaps.push_back(axis.dilation - 1);
        padBegin.push_back(axis.padBegin);
        padEnd.push_back(axis.overhang());
    }
}

Extents groupedWeights(const NodeContext& convolution) {
    Extents weights = convolution.extents(1);
    if (const std::int64_t groups = convolution.integer("group"); groups > 1) {
        weights[0] /= groups;
        weights.insert(weights.begin(), groups);
    }
    return weights;
}

Desc matricesDesc(const Extents& batch, const ops::Matrix& matrix) {
    Extents dims = batch;
    dims.insert(dims.end(), {matrix.rows, matrix.columns});
    Extents strides = rowMajorStrides(dims);
    strides[batch.size()] = matrix.rowStride;
    strides.back() = matrix.columnStride;
    return {dims, dnnl::memory::data_type::f32, strides};
}

Lowering findLowering(const Node& node) {
    static const std::map<std::string_view, Lowering> lowerings{
        {"Conv", lowerConvolution},
        {"Gemm", lowerLinear},
        {"MatMul", lowerMatrixProduct},
        {"MaxPool", lowerPooling},
        {"AveragePool", lowerPooling},
        {"GlobalMaxPool", lowerPooling},
        {"GlobalAveragePool", lowerPooling},
        {"ReduceMean", lowerSpatialMean},
        {"BatchNormalization", lowerBatchNorm},
        {"BatchStatisticsNorm", lowerBatchNorm},
        {"LRN", lowerLocalResponseNorm},
        {"Relu", lowerRelu},
        {"Softmax", lowerSoftmax},
        {"Add", lowerBinary},
        {"Sub", lowerBinary},
        {"Mul", lowerBinary},
        {"Div", lowerBinary},
        {"Sum", lowerSum},
        {"Concat", lowerConcat},
    };
    const auto found = lowerings.find(node.op);
    return found != lowerings.end() ? found->second : nullptr;
}

} // namespace ty::onednn
