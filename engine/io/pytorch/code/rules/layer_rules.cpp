// Linear layers, embeddings, norms, dropout and activations.

#include "engine/io/pytorch/code/rules/rules.h"
#include "engine/ops/common/settings.h"
#include "engine/passes/rewriter.h"

#include <algorithm>
#include <cmath>

namespace ty::pytorch {
namespace {

/// The weight of a product, which the model may transpose first.
struct LinearWeight {
    const std::string* name = nullptr;
    bool isUnitsFirst = false; ///< As nn.Linear stores it.
};

LinearWeight linearWeightOf(NodeWriter& writer, bool isUnitsFirst) {
    if (!writer.context().has(1) || writer.rank(1) != 2 || !isFloat(writer.type(1).element))
        return {};
    const Node* transpose = writer.producer(1, "Transpose");
    if (!transpose)
        return {writer.weightName(writer.node().source(1)), isUnitsFirst};
    const auto* order = attributeOf<Integers>(*transpose, "perm");
    return {writer.weightName(transpose->source(0)), isUnitsFirst == (order && *order == Integers{0, 1})};
}

/// Empty if the weights cannot be those of an nn.Linear.
std::optional<Expr> linearCall(NodeWriter& writer, const LinearWeight& weight, const Source& bias) {
    const Graph& graph = writer.translation().graph;
    const std::string* biasName = writer.weightName(bias);
    if (!weight.name || (!biasName && bias != Source()))
        return std::nullopt;
    const Extents& extents = graph.weights().at(*weight.name).tensor.extents();
    const std::int64_t units = extents[weight.isUnitsFirst ? 0 : 1];
    if (biasName && graph.weights().at(*biasName).tensor.extents() != Extents{units})
        return std::nullopt;
    if (writer.place().isTraced) {
        // A parameter that was not an nn.Linear's keeps its name and its layout.
        const Texts path = pathOfWeight(graph, *weight.name);
        if (!path.empty() &&
            (path.back() != "weight" || (!weight.isUnitsFirst && !isAnonymousWeight(*weight.name))))
            return std::nullopt;
        if (const Texts other = biasName ? pathOfWeight(graph, *biasName) : Texts();
            !other.empty() &&
            (other.back() != "bias" || (!path.empty() && parentOf(other) != parentOf(path))))
            return std::nullopt;
    }
    const std::optional<Expr> layer = writer.layerWith(
        py("nn.Linear($0, $1, bias=$2?True)", hinted("in_features", extents[weight.isUnitsFirst ? 1 : 0]),
           hinted("out_features", units), biasName != nullptr),
        {{"weight", Binding{*weight.name}, !weight.isUnitsFirst}, {"bias", bias}});
    return layer ? std::optional(py("$0($1)", *layer, layerInput(writer))) : std::nullopt;
}

/// nn.MultiheadAttention keeps its projections in a parameter of its own, which the exporters transpose.
std::optional<Expr> projectionCall(NodeWriter& writer, const LinearWeight& weight, NodeWriter& sum,
                                   int biasPort) {
    const Graph& graph = writer.translation().graph;
    const std::string* bias = sum.weightName(sum.node().source(biasPort));
    const Texts path = bias ? pathOfWeight(graph, *bias) : Texts();
    if (!weight.name || weight.isUnitsFirst || !isAnonymousWeight(*weight.name) || path.empty() ||
        path.back() != "in_proj_bias")
        return std::nullopt;
    const auto matrix = writer.transposedParameter(*weight.name, childOf(parentOf(path), "in_proj_weight"));
    if (!matrix)
        return std::nullopt;
    return py("nn.functional.linear($0, $1, $2)", writer.tensor(0), *matrix, sum.tensor(biasPort));
}

void writeMatMul(NodeWriter& writer) {
    if (writesAttention(writer))
        return;
    const LinearWeight weight = linearWeightOf(writer, false);
    if (const Node* add = weight.name ? writer.onlyReader("Add") : nullptr) {
        NodeWriter sum(writer.translation(), *add);
        const int biasPort = portNotReading(*add, writer.node());
        std::optional<Expr> call = linearCall(writer, weight, add->source(biasPort));
        if (call = call ? call : projectionCall(writer, weight, sum, biasPort); call) {
            writer.giveAs(*add, *call);
            return;
        }
    }
    const std::optional<Expr> call = linearCall(writer, weight, {});
    const Expr input = layerInput(writer);
    writer.give(call ? *call : binary(input, "@", writer.tensor(1)));
}

void writeGemm(NodeWriter& writer) {
    const NodeContext& context = writer.context();
    const Source bias = biasAt(writer, 2);
    const float alpha = context.real("alpha");
    const float beta = bias == Source() ? 1 : context.real("beta");
    const bool isPlain = !context.flag("transA") && alpha == 1 && beta == 1;
    if (const auto call = isPlain ? linearCall(writer, linearWeightOf(writer, context.flag("transB")), bias)
                                  : std::nullopt) {
        writer.give(*call);
        return;
    }
    const Expr left = py(context.flag("transA") ? "$0.t()" : "$0", layerInput(writer));
    Expr result =
        binary(left, "@", context.flag("transB") ? permuted(writer.tensor(1), {1, 0}) : writer.tensor(1));
    result = alpha == 1 ? result : py("$0 * $1", result, alpha);
    if (bias != Source())
        result = py(beta == 1 ? "$0 + $1" : "$0 + $1 * $2", result, writer.tensor(2), beta);
    // A vector's result stays one, though its bias may be a row.
    const bool flattens = bias != Source() && writer.rank(2) == 2 && writer.rank(0) == 1;
    writer.give(flattens ? py("$0[0]", result) : result);
}

constexpr std::string_view frozenNormSource = R"(class Frozen{0}(nn.{0}):
    """Uses its stored statistics in training too."""

    def forward(self, x: Tensor) -> Tensor:
        mean, variance = self.running_mean, self.running_var
        return nn.functional.batch_norm(
            x, mean, variance, self.weight, self.bias, training=False, eps=self.eps
        )
)";

constexpr std::string_view batchwiseNormSource = R"(class Batchwise{0}(nn.{0}):
    """Uses the batch's statistics in inference too."""

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            return super().forward(x)
        return nn.functional.batch_norm(
            x, None, None, self.weight, self.bias, training=True, eps=self.eps
        )
)";

/// Whether a norm's scale and shift change nothing, and never will.
bool isPlainNorm(const NodeWriter& writer) {
    return (!writer.has(1) || writer.isFilledWith(1, 1)) && biasAt(writer, 2) == Source();
}

void writeBatchNorm(NodeWriter& writer) {
    const Node& node = writer.node();
    const Weight* mean = writer.weight(3);
    const Weight* variance = writer.weight(4);
    if (!mean || !variance || mean->role == WeightRole::Trainable || variance->role == WeightRole::Trainable)
        fail("nn.BatchNorm stores its running statistics, so they cannot be computed or learned");
    const bool isAffine = !isPlainNorm(writer);
    if (isAffine && (!writer.has(1) || !writer.has(2)))
        fail("nn.BatchNorm has both a scale and a shift, or neither");
    Expr type = spatialLayer("BatchNorm", std::max(writer.rank() - 2, 1));
    const bool isBatchwise = writer.context().flag("training_mode") || node.outputCount() > 1;
    if (const Weight* scale = writer.weight(1); isBatchwise || (scale && scale->role == WeightRole::Frozen)) {
        const std::string base = type.text.substr(type.text.find('.') + 1);
        type.text = (isBatchwise ? "Batchwise" : "Frozen") + base;
        writer.translation().listing.helpers[type.text] =
            isBatchwise ? std::format(batchwiseNormSource, base) : std::format(frozenNormSource, base);
    }
    std::vector<StoredTensor> tensors;
    for (int port = isAffine ? 1 : 3; port <= 4; ++port) {
        const std::string* name = writer.weightName(node.source(port));
        if (!name)
            fail("nn.BatchNorm stores its scale and shift, so they cannot be computed");
        tensors.push_back(writer.stored(writer.context().definition().inputName(port), *name));
        tensors.back().isBuffer = port > 2;
    }
    const Tensor count = ops::integerScalar(0);
    tensors.push_back(
        {.name = "num_batches_tracked", .type = count.type(), .values = count, .isBuffer = true});
    // PyTorch's momentum is the share of the batch, and ONNX's that of the old statistics.
    constexpr double digits = 1e6;
    const double momentum = std::round((1.0 - writer.context().real("momentum")) * digits) / digits;
    const std::optional<Expr> layer = writer.layerHolding(
        py("$0($1, eps=$2?1e-5, momentum=$3?0.1, affine=$4?True)", type,
           hinted("channels", mean->tensor.size()), writer.context().real("epsilon"), momentum, isAffine),
        tensors);
    if (!layer)
        fail("it shares only some of its weights with another node, which nn.BatchNorm cannot do");
    writer.give(py("$0($1)", *layer, writer.tensor()));
}

void writeRowNorm(NodeWriter& writer) {
    const Node& node = writer.node();
    const bool centres = node.is("LayerNormalization");
    const int rank = writer.rank();
    const int first = ops::axisOf(writer.context());
    const Shape row(writer.type().shape.begin() + first, writer.type().shape.end());
    const Source bias = biasAt(writer, 2);
    const float epsilon = writer.context().real("epsilon");
    const bool isAffine = !isPlainNorm(writer);
    if (isConcrete(row) &&
        (!isAffine || (writer.type(1).shape == row && (bias == Source() || writer.type(2).shape == row)))) {
        const Expr features = row.size() == 1 ? hinted("features", row[0].size()) : toExpr(toExtents(row));
        const std::optional<Expr> layer = writer.layerWith(
            py(centres ? "nn.LayerNorm($0, eps=$1?1e-5, elementwise_affine=$2?True, bias=$3?True)"
                       : "nn.RMSNorm($0, eps=$1, elementwise_affine=$2?True)",
               features, epsilon, isAffine, !isAffine || bias != Source()),
            {{"weight", isAffine ? node.source(1) : Source()}, {"bias", bias}});
        if (layer) {
            writer.give(py("$0($1)", *layer, writer.tensor()));
            return;
        }
    }
    Expr result = py("nn.functional.layer_norm($0, $0.shape[$1:], eps=$2)", writer.temporary(writer.tensor()),
                     first - rank, epsilon);
    result.parts[0].text = centres ? "layer_norm" : "rms_norm";
    result = binary(result, "*", writer.tensor(1));
    writer.give(bias == Source() ? result : binary(result, "+", writer.tensor(2)));
}

void writeChannelNorm(NodeWriter& writer) {
    const Node& node = writer.node();
    const bool hasGroups = node.is("GroupNormalization");
    if (!hasGroups && writesGroupNorm(writer))
        return;
    const Dim channels = writer.type().shape.at(1);
    const float epsilon = writer.context().real("epsilon");
    const bool isAffine = !isPlainNorm(writer);
    const Expr groups =
        hasGroups ? hinted("groups", writer.context().integer("num_groups")) : writer.sizeOf(0, 1);
    const bool isPerChannel = channels.isKnown() && writer.type(1).shape == Shape{channels};
    if (isPerChannel && (hasGroups || (writer.rank() > 2 && writer.rank() < 6))) {
        const Expr count = hinted("channels", channels.size());
        const std::optional<Expr> layer = writer.layerWith(
            hasGroups
                ? py("nn.GroupNorm($0, $1, eps=$2?1e-5, affine=$3?True)", groups, count, epsilon, isAffine)
                : py("$0($1, eps=$2?1e-5, affine=$3?False)", spatialLayer("InstanceNorm", writer.rank() - 2),
                     count, epsilon, isAffine),
            {{"weight", isAffine ? node.source(1) : Source()},
             {"bias", isAffine ? node.source(2) : Source()}});
        if (layer) {
            writer.give(py("$0($1)", *layer, writer.tensor()));
            return;
        }
    }
    // Older opsets have a scale for each group.
    const auto forChannels = [&](int port) {
        return py(isPerChannel ? "$0" : "$0.repeat_interleave($1 // $0.shape[0])", writer.tensor(port),
                  writer.sizeOf(0, 1));
    };
    const Expr scale = forChannels(1);
    writer.give(py("nn.functional.group_norm($0, $1, $2, $3, eps=$4)", writer.tensor(), groups, scale,
                   forChannels(2), epsilon));
}

void writeLocalResponseNorm(NodeWriter& writer) {
    const NodeContext& context = writer.context();
    const Expr constructor = py("nn.LocalResponseNorm($0, alpha=$1, beta=$2, k=$3)", context.integer("size"),
                                context.real("alpha"), context.real("beta"), context.real("bias"));
    // PyTorch wants a spatial axis, and puts the larger half of an even window before the channel.
    const bool isFlat = writer.rank() == 2;
    const std::string_view mirrored = context.integer("size") % 2 == 0 ? "$0.flip(1)" : "$0";
    const Expr input = py(mirrored, py(isFlat ? "$0.unsqueeze(2)" : "$0", writer.tensor()));
    writer.give(
        py(isFlat ? "$0.squeeze(2)" : "$0", py(mirrored, py("$0($1)", writer.layer(constructor), input))));
}

void writeDropout(NodeWriter& writer) {
    writer.requireFixed(1);
    writer.requireFixed(2);
    const float ratio =
        writer.has(1) ? static_cast<float>(writer.fixed(1)->at(0)) : writer.context().real("ratio");
    const Expr result =
        writer.isFilledWith(2, 1)
            ? py("nn.functional.dropout($0, p=$1, training=True)", writer.tensor(), ratio)
            : py("$0($1)", writer.layer(py("nn.Dropout($0)", hinted("dropout", ratio))), writer.tensor());
    writer.give(writer.context().flag("scale") ? result : py("$0 * $1", result, 1 - ratio));
}

void applyLayer(NodeWriter& writer, const Expr& constructor) {
    const Expr input = writer.tensor();
    writer.give(py("$0($1)", writer.layer(constructor), input));
}

struct ActivationRow {
    OperatorName op;
    std::string_view constructor; ///< $0 is the node's alpha.
};

constexpr auto activationRows = std::to_array<ActivationRow>({
    {"Relu", "nn.ReLU()"},
    {"LeakyRelu", "nn.LeakyReLU(negative_slope=$0?0.01)"},
    {"Elu", "nn.ELU(alpha=$0?1.0)"},
    {"Celu", "nn.CELU(alpha=$0?1.0)"},
    {"HardSwish", "nn.Hardswish()"},
    {"Softplus", "nn.Softplus()"},
    {"Softsign", "nn.Softsign()"},
    {"Mish", "nn.Mish()"},
    {"ThresholdedRelu", "nn.Threshold($0, 0.0)"},
});

/// A method of the tensor, unless the node is a layer in a list.
Rule methodOrLayer(std::string_view method, std::string_view constructor) {
    return [=](NodeWriter& writer) {
        if (writer.isListedLayer())
            applyLayer(writer, py(constructor));
        else
            writer.give(py(method, writer.tensor()));
    };
}

void writeSelu(NodeWriter& writer) {
    const float alpha = writer.context().real("alpha");
    const float gamma = writer.context().real("gamma");
    if (std::abs(alpha - 1.6732632F) < 1e-6F && std::abs(gamma - 1.050701F) < 1e-6F)
        applyLayer(writer, py("nn.SELU()"));
    else
        writer.give(py("nn.functional.elu($0, $1) * $2", writer.tensor(), alpha, gamma));
}

void writeHardSigmoid(NodeWriter& writer) {
    const float alpha = writer.context().real("alpha");
    const float beta = writer.context().real("beta");
    if (std::abs(alpha * 6 - 1) < 1e-6F && beta == 0.5F)
        applyLayer(writer, py("nn.Hardsigmoid()"));
    else
        writer.give(py("($0 * $1 + $2).clamp(0.0, 1.0)", writer.tensor(), alpha, beta));
}

void writeClip(NodeWriter& writer) {
    const auto boundAt = [&](int port, std::string_view attribute) {
        const auto* stated = attributeOf<float>(writer.node(), attribute);
        return writer.has(port) ? writer.numberOrTensor(port) : stated ? toExpr(*stated) : Expr();
    };
    const Expr input = writer.tensor();
    const Expr low = boundAt(1, "min");
    const Expr high = boundAt(2, "max");
    if (low.text == "0.0" && high.text == "6.0")
        applyLayer(writer, py("nn.ReLU6()"));
    else if (writer.has(1) && writer.has(2) && writer.isNumber(1) != writer.isNumber(2))
        writer.give(py("$0.clamp(min=$1).clamp(max=$2)", input, low, high));
    else
        writer.give(low == Expr() && high == Expr() ? input
                                                    : py("$0.clamp(min=$1, max=$2)", input, low, high));
}

void writePRelu(NodeWriter& writer) {
    const Shape& slopes = writer.type(1).shape;
    const int channelAxis = 1 - (writer.rank() - writer.rank(1));
    const Dim count = product(slopes);
    const bool isPerChannel =
        channelAxis >= 0 && channelAxis < writer.rank(1) && slopes[channelAxis] == count;
    if (count.isKnown() && (count == Dim(1) || isPerChannel) && isFloat(writer.type().element)) {
        if (const auto layer =
                writer.layerWith(py("nn.PReLU(num_parameters=$0?1)", hinted("channels", count.size())),
                                 {{"weight", writer.node().source(1), false, Extents{count.size()}}})) {
            writer.give(py("$0($1)", *layer, writer.tensor()));
            return;
        }
    }
    const Expr input = writer.temporary(writer.tensor());
    writer.give(py("torch.where($0 < 0, $0 * $1, $0)", input, writer.tensor(1)));
}

/// In the pattern, $0 is the input and $1 its axis.
Rule softmaxRule(std::string_view pattern, std::string_view constructor = {}) {
    return [=](NodeWriter& writer) {
        // Before this opset, the axis stood for all axes from it on.
        constexpr int singleAxisOpset = 13;
        const bool isOld = writer.node().opset < singleAxisOpset;
        const auto* stated = attributeOf<std::int64_t>(writer.node(), "axis");
        const std::int64_t axis = stated ? *stated : isOld ? 1 : -1;
        const Expr input = writer.temporary(writer.tensor());
        if (isOld && ops::resolveAxis(axis, writer.rank()) < writer.rank() - 1)
            writer.give(py("$0.reshape_as($1)",
                           py(pattern, writer.temporary(py("$0.flatten($1)", input, axis)), -1), input));
        else if (writer.isListedLayer() && !constructor.empty())
            applyLayer(writer, py(constructor, axis));
        else
            writer.give(py(pattern, input, axis));
    };
}

} // namespace

void addLayerRules(Rules& rules) {
    for (const ActivationRow& row : activationRows) {
        rules[row.op] = [&row](NodeWriter& writer) {
            const auto* alpha = writer.context().definition().attribute("alpha")
                                    ? writer.context().find<float>("alpha")
                                    : nullptr;
            applyLayer(writer, py(row.constructor, alpha ? hinted("alpha", *alpha) : Expr()));
        };
    }
    rules.insert({
        {"MatMul", writeMatMul},
        {"Gemm", writeGemm},
        {"BatchNormalization", writeBatchNorm},
        {"LayerNormalization", writeRowNorm},
        {"RMSNormalization", writeRowNorm},
        {"GroupNormalization", writeChannelNorm},
        {"InstanceNormalization", writeChannelNorm},
        {"LRN", writeLocalResponseNorm},
        {"Dropout", writeDropout},
        {"Sigmoid", methodOrLayer("$0.sigmoid()", "nn.Sigmoid()")},
        {"Tanh", methodOrLayer("$0.tanh()", "nn.Tanh()")},
        {"Selu", writeSelu},
        {"HardSigmoid", writeHardSigmoid},
        {"Clip", writeClip},
        {"PRelu", writePRelu},
        {"Softmax", softmaxRule("$0.softmax(dim=$1)", "nn.Softmax(dim=$0)")},
        {"LogSoftmax", softmaxRule("$0.log_softmax(dim=$1)", "nn.LogSoftmax(dim=$0)")},
        {"Hardmax", softmaxRule("torch.zeros_like($0).scatter($1, $0.argmax($1, keepdim=True), 1.0)")},
        {{ownDomain, "StraightThrough"},
         softmaxRule("($0 - $0.detach()).scatter_add($1, $0.argmax($1, keepdim=True), torch.ones_like($0))")},
    });
    rules["Gelu"] = [](NodeWriter& writer) {
        const bool isExact = writer.context().get<std::string>("approximate") == "none";
        applyLayer(writer, py(isExact ? "nn.GELU()" : "nn.GELU(approximate=\"tanh\")"));
    };
    rules[own::scaledSilu] = [](NodeWriter& writer) {
        if (const float alpha = writer.context().real("alpha"); alpha != 1)
            writer.give(py("$0 * ($0 * $1).sigmoid()", writer.temporary(writer.tensor()), alpha));
        else
            applyLayer(writer, py("nn.SiLU()"));
    };
    rules["Shrink"] = [](NodeWriter& writer) {
        writer.give(py("torch.where($0.abs() > $1, $0 - $0.sign() * $2, 0).to($0.dtype)",
                       writer.temporary(writer.tensor()), writer.context().real("lambd"),
                       writer.context().real("bias")));
    };
    rules["LpNormalization"] = [](NodeWriter& writer) {
        writer.give(py("nn.functional.normalize($0, p=$1?2, dim=$2)", writer.tensor(),
                       writer.context().integer("p"), writer.context().integer("axis")));
    };
}

} // namespace ty::pytorch
