// What PyTorch's exporters spell out as several nodes, and the code writes as one call again.

#include "engine/io/pytorch/code/rules/rules.h"
#include "engine/passes/rewriter.h"

#include <algorithm>
#include <cmath>

namespace ty::pytorch {
namespace {

/// One input of a node.
struct Port {
    NodeWriter writer;
    int number = 0;

    std::optional<NodeWriter> producer(OperatorName op) const {
        const Node* node = writer.producer(number, op);
        return node && node->parent == writer.node().parent
                   ? std::optional(NodeWriter(writer.translation(), *node))
                   : std::nullopt;
    }
};

/// Looks past a multiplication or a division by a constant, which goes into `scale`.
Port unscaled(const Port& port, double& scale) {
    for (const char* op : {"Mul", "Div"}) {
        const std::optional<NodeWriter> scaling = port.producer(op);
        const Tensor* factor = scaling ? scaling->fixed(1) : nullptr;
        if (scaling && factor && factor->size() == 1 && scaling->context().has(0) &&
            scaling->rank(1) <= scaling->rank(0)) {
            scale *= scaling->node().is("Mul") ? factor->at(0) : 1 / factor->at(0);
            return {*scaling, 0};
        }
    }
    return port;
}

/// The keys, given their transpose.
Expr keysFrom(Port transposed) {
    if (const std::optional<NodeWriter> reshape = transposed.producer("Reshape")) {
        if (const Node* merge = mergeBeforeTranspose(*reshape))
            return NodeWriter(transposed.writer.translation(), *merge).tensor();
    }
    std::optional<NodeWriter> transpose = transposed.producer("Transpose");
    const auto* stated = transpose ? attributeOf<Integers>(transpose->node(), "perm") : nullptr;
    if (!transpose || !stated || stated->size() < 2)
        return py("$0.transpose(-2, -1)", transposed.writer.tensor(transposed.number));
    Integers order = *stated;
    std::swap(order.back(), order.end()[-2]);
    return permuted(transpose->tensor(), order);
}

/// The weight that scales or shifts the channels of `shape`, which the model may unsqueeze first.
Source channelWeightOf(const NodeWriter& writer, int port, const Shape& shape) {
    Shape wanted(shape.size() - 1, 1);
    wanted[0] = shape[1];
    if (!writer.context().has(port) || writer.type(port).shape != wanted)
        return {};
    const Node* view = writer.producer(port, "Unsqueeze");
    view = view ? view : writer.producer(port, "Reshape");
    const Source source = view ? view->source(0) : writer.node().source(port);
    return writer.weightName(source) ? source : Source();
}

} // namespace

const Node* mergeBeforeTranspose(const NodeWriter& reshape) {
    const std::optional<NodeWriter> middle = Port{reshape}.producer("Transpose");
    const auto* order = middle ? attributeOf<Integers>(middle->node(), "perm") : nullptr;
    if (!middle || !order || *order != Integers{0, 2, 1} || !reshape.context().has(0) ||
        !reshape.context().has(1))
        return nullptr;
    const std::optional<NodeWriter> merge = Port{*middle}.producer("Reshape");
    Shape shape = merge && merge->context().has(0) ? merge->type().shape : Shape();
    if (!merge || shape.size() < 3 || !isExact(shape) ||
        !std::equal(shape.end() - 2, shape.end(), middle->type().shape.end() - 2))
        return nullptr;
    std::swap(shape.end()[-2], shape.back());
    return shape == reshape.resultType().shape ? &merge->node() : nullptr;
}

bool writesAttention(NodeWriter& product) {
    if (!product.place().isTraced || !product.context().has(0) || !product.context().has(1) ||
        product.rank() != 4)
        return false;
    // PyTorch gives zeros for a row that is masked whole, and its exporters write that as a Where.
    const std::optional<NodeWriter> guard = Port{product}.producer("Where");
    const Node* test = guard ? guard->producer(0, "IsNaN") : nullptr;
    const bool isGuarded =
        guard && test && guard->isFilledWith(1, 0) && test->source(0) == guard->node().source(2);
    const std::optional<NodeWriter> softmax =
        (isGuarded ? Port{*guard, 2} : Port{product}).producer("Softmax");
    const auto* axis = softmax ? attributeOf<std::int64_t>(softmax->node(), "axis") : nullptr;
    if (!softmax || !axis || (*axis != -1 && *axis != 3))
        return false;
    std::optional<NodeWriter> masking = isGuarded ? Port{*softmax}.producer("Add") : std::nullopt;
    double scale = 1;
    const std::optional<NodeWriter> scores =
        unscaled({masking ? *masking : *softmax}, scale).producer("MatMul");
    if (!scores || scores->resultType() != product.type() || scores->rank(0) != 4 || scores->rank(1) != 4 ||
        product.rank(1) != 4 || (masking && masking->rank(1) < 2))
        return false;
    Port queries = unscaled({*scores, 0}, scale);
    const Expr query = queries.writer.tensor(queries.number);
    const Expr key = product.temporary(keysFrom(unscaled({*scores, 1}, scale)), "key");
    const Expr mask = masking ? masking->tensor(1) : Expr();
    if (mask.is(Expr::Kind::Variable) && product.translation().listing.variables[mask.id].hint.empty())
        product.translation().listing.variables[mask.id].hint = "mask";
    const Dim width = scores->type(0).shape.back();
    const bool isUsual = width.isKnown() && std::abs(scale * std::sqrt(width.size()) - 1) < 1e-6;
    product.give(py("nn.functional.scaled_dot_product_attention($0, $1, $2, attn_mask=$3, scale=$4)", query,
                    key, product.tensor(1), mask, isUsual ? Expr() : toExpr(static_cast<float>(scale))));
    return true;
}

bool writesGroupNorm(NodeWriter& norm) {
    Translation& translation = norm.translation();
    std::optional<NodeWriter> grouping = Port{norm}.producer("Reshape");
    const Node* restoring = norm.onlyReader("Reshape");
    if (!grouping || !grouping->context().has(0) || !restoring || !norm.isFilledWith(1, 1) ||
        !norm.isFilledWith(2, 0))
        return false;
    const NodeWriter restored(translation, *restoring);
    const Shape& shape = grouping->type().shape;
    const Shape& grouped = norm.type().shape;
    const Node* scaling = restored.onlyReader("Mul");
    const Node* shifting = scaling ? NodeWriter(translation, *scaling).onlyReader("Add") : nullptr;
    const ValueFacts* result = translation.analysis.factsOf({restoring->id, 0});
    if (!shifting || !result || shape.size() < 3 || !isExact(shape) || result->type.shape != shape ||
        grouped[0] != shape[0] || !shape[1].isKnown() || grouped[1].size() < 1 ||
        shape[1].size() % grouped[1].size() != 0)
        return false;
    const Source scale =
        channelWeightOf({translation, *scaling}, portNotReading(*scaling, *restoring), shape);
    const Source shift =
        channelWeightOf({translation, *shifting}, portNotReading(*shifting, *scaling), shape);
    const Extents channels{shape[1].size()};
    if (scale == Source() || shift == Source())
        return false;
    const std::optional<Expr> layer =
        norm.layerWith(py("nn.GroupNorm($0, $1, eps=$2?1e-5)", hinted("groups", grouped[1].size()),
                          hinted("channels", channels[0]), norm.context().real("epsilon")),
                       {{"weight", scale, false, channels}, {"bias", shift, false, channels}});
    if (!layer)
        return false;
    translation.written.insert({restoring->id, scaling->id});
    norm.giveAs(*shifting, py("$0($1)", *layer, grouping->tensor()));
    return true;
}

} // namespace ty::pytorch
