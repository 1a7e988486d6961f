#include "engine/backends/cpu/onednn/lowerings.h"

#include "engine/core/strided_walk.h"
#include "engine/ops/common/normalisation.h"
#include "engine/ops/common/resampling.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/common/softmax.h"
#include "engine/ops/common/window.h"

#include <algorithm>
#include <cmath>

namespace ty::cpu::onednn {
namespace {

using dnnl::algorithm;
using kernels::Operation;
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
    const auto layout = [&](const Extents& extents) {
        return request.keepsChannelsLast ? channelsLast(extents) : anyLayout(extents);
    };
    return Primitive{"convolution",
                     dnnl::convolution_forward::primitive_desc(
                         cpuEngine(), inference, algorithm::convolution_direct, layout(node.extents(0)),
                         anyLayout(weights), node.has(2) ? rowMajor(node.extents(2)) : Desc(),
                         layout(node.outputExtents()), window.strides, window.gaps, window.padBegin,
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

/// oneDNN adds a result's terms one after another in f32, so a longer sum would lose digits.
bool hasTooManyTerms(const Extents& input, const Extents& result) {
    constexpr std::int64_t mostTerms = 4096;
    return elementCount(input) > mostTerms * elementCount(result);
}

std::optional<Primitive> lowerPooling(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    if (node.definition().attribute("divide") && !node.flag("divide"))
        return std::nullopt;
    if (node.traits().pool != PoolKind::Maximum && hasTooManyTerms(node.extents(0), node.outputExtents()))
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
                         node.traits().pool == PoolKind::Maximum ? algorithm::pooling_max : average,
                         request.inputs[0], anyLayout(node.outputExtents(), node.element()), dims.strides,
                         dims.kernel, dims.gaps, dims.padBegin, dims.padEnd, request.attributes),
                     {{DNNL_ARG_SRC, 0}}};
}

std::optional<Primitive> lowerReduction(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    const int rank = node.type(0).rank();
    const bool isMean = node.node().is("ReduceMean");
    const std::set<int> axes = ops::chosenAxes(node);
    // That is how PyTorch's newer exporter writes global average pooling.
    if (isMean && rank >= 3 && rank <= 5 && node.flag("keepdims") &&
        std::ranges::equal(axes, std::views::iota(2, rank)))
        return lowerPooling(request);
    Extents kept = node.extents(0);
    for (const int axis : axes)
        kept[axis] = 1;
    if (kept == node.extents(0) || hasTooManyTerms(node.extents(0), kept))
        return std::nullopt;
    return Primitive{"reduction",
                     dnnl::reduction::primitive_desc(
                         cpuEngine(), isMean ? algorithm::reduction_mean : algorithm::reduction_sum,
                         request.inputs[0], anyLayout(kept), 0, 0, request.attributes),
                     {{DNNL_ARG_SRC, 0}}};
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

std::optional<Primitive> lowerEltwise(const LoweringRequest& request) {
    const std::optional<Eltwise> function = eltwiseOf(request.node);
    if (!function)
        return std::nullopt;
    const Desc& data = request.inputs[0];
    return Primitive{"eltwise",
                     dnnl::eltwise_forward::primitive_desc(cpuEngine(), inference, function->algorithm, data,
                                                           data, function->alpha, function->beta,
                                                           request.attributes),
                     {{DNNL_ARG_SRC, 0}}};
}

std::optional<Primitive> lowerTransposedConvolution(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    const ops::Window axes = ops::transposedWindowOf(node);
    WindowDims window(axes);
    std::ranges::transform(axes, window.padEnd.begin(), &ops::WindowAxis::padEnd);
    // ONNX has the input's channels before the result's.
    Extents dims = groupedWeights(node);
    Extents strides = rowMajorStrides(dims);
    const std::size_t channels = dims.size() - axes.size() - 2;
    std::swap(dims[channels], dims[channels + 1]);
    std::swap(strides[channels], strides[channels + 1]);
    std::vector<Operand> operands{{DNNL_ARG_SRC, 0},
                                  {DNNL_ARG_WEIGHTS, 1, Desc(dims, dnnl::memory::data_type::f32, strides)}};
    if (node.has(2))
        operands.push_back({DNNL_ARG_BIAS, 2});
    return Primitive{"deconvolution",
                     dnnl::deconvolution_forward::primitive_desc(
                         cpuEngine(), inference, algorithm::deconvolution_direct, anyLayout(node.extents(0)),
                         anyLayout(dims), node.has(2) ? rowMajor(node.extents(2)) : Desc(),
                         anyLayout(node.outputExtents()), window.strides, window.gaps, window.padBegin,
                         window.padEnd, request.attributes),
                     operands};
}

std::optional<Primitive> lowerLayerNorm(const LoweringRequest& request) {
    using Flags = dnnl::normalization_flags;
    const NodeContext& node = request.node;
    const auto [count, length] = ops::normalisedRuns(node);
    const Desc data = rowMajor({count, length});
    const Extents extents = node.extents(0);
    Extents whole(extents.begin() + ops::axisOf(node), extents.end());
    Primitive primitive{"layer_normalization", {}, {{DNNL_ARG_SRC, 0, data}}};
    for (const auto& [argument, port] : {std::pair{DNNL_ARG_SCALE, 1}, {DNNL_ARG_SHIFT, 2}}) {
        if (node.has(port) && node.extents(port) != whole)
            return std::nullopt;
        if (node.has(port))
            primitive.operands.push_back({argument, port, rowMajor({length})});
    }
    primitive.descriptor = dnnl::layer_normalization_forward::primitive_desc(
        cpuEngine(), inference, data, data, node.real("epsilon"),
        node.has(2) ? Flags::use_scale | Flags::use_shift : Flags::use_scale, request.attributes);
    return primitive;
}

std::optional<Primitive> lowerGroupNorm(const LoweringRequest& request) {
    using Flags = dnnl::normalization_flags;
    const NodeContext& node = request.node;
    const Extents channels{node.extents(0)[1]};
    if (node.extents(1) != channels || node.extents(2) != channels)
        return std::nullopt; // Older opsets have a scale for each group.
    const Desc& data = request.inputs[0];
    return Primitive{"group_normalization",
                     dnnl::group_normalization_forward::primitive_desc(
                         cpuEngine(), inference, data, data,
                         ops::normalisedRuns(node).count / node.extents(0)[0], node.real("epsilon"),
                         Flags::use_scale | Flags::use_shift, request.attributes),
                     {{DNNL_ARG_SRC, 0}, {DNNL_ARG_SCALE, 1}, {DNNL_ARG_SHIFT, 2}}};
}

/// Whether oneDNN samples the same input coordinates as ONNX along this axis. Their rules agree only in some
/// cases, so this compares the actual taps.
bool resamplesAlike(const NodeContext& node, const ops::ResizedAxis& axis, bool isNearest) {
    const std::int64_t factor = axis.output.size() / axis.input.size();
    if (factor < 1 || axis.output.size() % axis.input.size() != 0)
        return false;
    for (std::int64_t at = 0; const std::vector<ops::Tap>& taps : ops::tapsAlong(node, axis)) {
        const double centre = (static_cast<double>(at) + 0.5) / static_cast<double>(factor) - 0.5;
        const double wanted = std::clamp(isNearest ? std::round(centre) : centre, 0.0,
                                         static_cast<double>(axis.input.size() - 1));
        double place = 0;
        for (const ops::Tap& tap : taps)
            place += tap.weight * static_cast<double>(tap.index);
        if (taps.empty() || taps.size() > 2 || std::abs(place - wanted) > 1e-9)
            return false;
        ++at;
    }
    return true;
}

std::optional<Primitive> lowerResize(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    const auto& mode = node.get<std::string>("mode");
    const std::vector<ops::ResizedAxis> axes = ops::resizedAxes(node);
    // For a 1×1 input all layouts are equivalent, and oneDNN then writes its result in a different layout
    // from the one it reports.
    if (axes.size() >= 3 && elementCount(node.extents(0)) == node.extents(0)[0] * node.extents(0)[1])
        return std::nullopt;
    if (axes.size() < 3 || axes[0].input != axes[0].output || axes[1].input != axes[1].output ||
        mode == "cubic" || !std::ranges::all_of(axes, [&](const ops::ResizedAxis& axis) {
            return resamplesAlike(node, axis, mode == "nearest");
        }))
        return std::nullopt;
    return Primitive{"resampling",
                     dnnl::resampling_forward::primitive_desc(
                         cpuEngine(), inference,
                         mode == "nearest" ? algorithm::resampling_nearest : algorithm::resampling_linear,
                         request.inputs[0], anyLayout(node.outputExtents()), request.attributes),
                     {{DNNL_ARG_SRC, 0}}};
}

std::optional<Primitive> lowerSoftmax(const LoweringRequest& request) {
    const ops::AxisSplit split = ops::softmaxSplit(request.node);
    const Desc data = rowMajor({split.outer, split.length, split.inner});
    return Primitive{"softmax",
                     dnnl::softmax_forward::primitive_desc(cpuEngine(), inference,
                                                           request.node.node().is("Softmax")
                                                               ? algorithm::softmax_accurate
                                                               : algorithm::softmax_log,
                                                           data, data, 1, request.attributes),
                     {{DNNL_ARG_SRC, 0, data}}};
}

/// Where the operator commutes, the operand that has the result's shape and the better layout goes first.
std::optional<Primitive> lowerBinary(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    const Extents result = node.outputExtents();
    const auto isFull = [&](int port) { return node.extents(port) == result; };
    static const std::map<Operation, algorithm> algorithms{{Operation::Add, algorithm::binary_add},
                                                           {Operation::Multiply, algorithm::binary_mul},
                                                           {Operation::Subtract, algorithm::binary_sub},
                                                           {Operation::Divide, algorithm::binary_div}};
    const std::optional<kernels::PostOp> onFirst = node.postOp(0);
    const std::optional<kernels::PostOp> onSecond = node.postOp(1);
    if (!onFirst)
        return std::nullopt;
    const Operation operation = onFirst->operation;
    const bool commutes = onSecond && onSecond->operation == operation;
    const int first = commutes && isFull(1) && (!isFull(0) || isRowMajor(request.inputs[0])) ? 1 : 0;
    const int second = 1 - first;
    if (!isFull(first))
        return std::nullopt;
    const Desc& data = request.inputs[first];
    const std::optional<Desc> view =
        isFull(second) ? std::nullopt
                       : std::optional(rowMajor(paddedToRank(node.extents(second), result.size())));
    return Primitive{"binary",
                     dnnl::binary::primitive_desc(cpuEngine(), algorithms.at(operation), data,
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

/// oneDNN's fast concat needs all inputs in one layout. Blocked layouts are avoided, because they would need
/// whole blocks of channels.
std::optional<Primitive> lowerConcat(const LoweringRequest& request) {
    const NodeContext& node = request.node;
    const auto layout = [&](const Extents& extents) {
        return std::ranges::all_of(request.inputs, isRowMajor) ? rowMajor(extents) : channelsLast(extents);
    };
    std::vector<Desc> inputs;
    std::vector<Operand> operands;
    for (int port = 0; port < node.node().inputCount(); ++port) {
        inputs.push_back(layout(node.extents(port)));
        operands.push_back({DNNL_ARG_MULTIPLE_SRC + port, port});
    }
    const int axis = ops::axisOf(node);
    return Primitive{"concat",
                     dnnl::concat::primitive_desc(cpuEngine(), layout(node.outputExtents()), axis, inputs,
                                                  request.attributes),
                     operands};
}

} // namespace

std::optional<Eltwise> eltwiseOf(const NodeContext& node) {
    const std::optional<kernels::PostOp> postOp = node.postOp();
    if (!postOp)
        return std::nullopt;
    const float alpha = postOp->alpha;
    const float beta = postOp->beta;
    switch (postOp->operation) {
    case Operation::Clamp:
        return alpha == 0 && beta == HUGE_VALF ? Eltwise{algorithm::eltwise_relu}
                                               : Eltwise{algorithm::eltwise_clip_v2, alpha, beta};
    case Operation::LeakyRelu: return Eltwise{algorithm::eltwise_relu, alpha};
    case Operation::HardSigmoid: return Eltwise{algorithm::eltwise_hardsigmoid, alpha, beta};
    case Operation::HardSwish: return Eltwise{algorithm::eltwise_hardswish, 1.0F / 6, 0.5F};
    case Operation::Swish: return Eltwise{algorithm::eltwise_swish, alpha};
    case Operation::Sigmoid: return Eltwise{algorithm::eltwise_logistic};
    case Operation::Tanh: return Eltwise{algorithm::eltwise_tanh};
    case Operation::Gelu: return Eltwise{algorithm::eltwise_gelu_erf};
    case Operation::GeluByTanh: return Eltwise{algorithm::eltwise_gelu_tanh};
    case Operation::Elu: return Eltwise{algorithm::eltwise_elu, alpha};
    case Operation::Mish: return Eltwise{algorithm::eltwise_mish};
    default: return std::nullopt;
    }
}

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

Lowering findLowering(const NodeContext& node) {
    static constexpr auto lowerings = std::to_array<std::pair<OperatorName, Lowering>>({
        {"Conv", lowerConvolution},
        {"Gemm", lowerLinear},
        {"MatMul", lowerMatrixProduct},
        {"MaxPool", lowerPooling},
        {"AveragePool", lowerPooling},
        {"GlobalMaxPool", lowerPooling},
        {"GlobalAveragePool", lowerPooling},
        {"ReduceMean", lowerReduction},
        {"ReduceSum", lowerReduction},
        {"BatchNormalization", lowerBatchNorm},
        {own::batchStatisticsNorm, lowerBatchNorm},
        {"LRN", lowerLocalResponseNorm},
        {"ConvTranspose", lowerTransposedConvolution},
        {"LayerNormalization", lowerLayerNorm},
        {"GroupNormalization", lowerGroupNorm},
        {"InstanceNormalization", lowerGroupNorm},
        {"RNN", lowerRecurrent},
        {"GRU", lowerRecurrent},
        {"LSTM", lowerRecurrent},
        {"Resize", lowerResize},
        {"Upsample", lowerResize},
        {"LogSoftmax", lowerSoftmax},
        {"Softmax", lowerSoftmax},
        {"Add", lowerBinary},
        {"Sub", lowerBinary},
        {"Mul", lowerBinary},
        {"Div", lowerBinary},
        {"Sum", lowerSum},
        {"Concat", lowerConcat},
    });
    const auto* found =
        std::ranges::find(lowerings, node.node().operatorName(), [](const auto& row) { return row.first; });
    if (found != lowerings.end())
        return found->second;
    return eltwiseOf(node) ? lowerEltwise : nullptr;
}

} // namespace ty::cpu::onednn
