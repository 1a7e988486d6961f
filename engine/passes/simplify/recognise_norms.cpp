// Before: d = x − Mean(x);  y = d / √(Mean(d²) + ε) × γ + β      After: y = LayerNorm(x, γ, β)
// Before: y = x / √(Mean(x²) + ε) × γ                            After: y = RMSNorm(x, γ)
// Before: y = Reshape(InstanceNorm(Reshape(x, groups), 1, 0)) × γ + β      After: y = GroupNorm(x, γ, β)

#include "engine/ops/common/rules.h"
#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {
namespace {

class NormFinder {
public:
    explicit NormFinder(Rewriter& rewriter) : rewriter_(rewriter) {}

    void tryRowNorm(const Node& root) {
        const Node* sum = rewriter_.producerOf(root, 0, givesF32("Add"));
        if (!sum)
            return;
        const int meanPort = sum->wire(0) ? 0 : 1;
        const std::optional<double> epsilon = rewriter_.boundNumber(*sum, 1 - meanPort);
        const Node* variance = meanOfRows(*sum, meanPort);
        const Node* square = variance ? rewriter_.producerOf(*variance, 0, givesF32()) : nullptr;
        if (!epsilon || !square || !square->wire(0) ||
            !(square->is("Pow") ? rewriter_.boundNumber(*square, 1) == 2
                                : square->is("Mul") && square->source(0) == square->source(1)))
            return;
        nodes_ = {square, variance, sum, &root};
        Source input = square->source(0);
        const Dim width = rewriter_.contextOf(*square).shape(0).back();
        if (!width.isKnown() || !takeDivision(input))
            return;

        const Node* centred = rewriter_.producerOf(*square, 0, givesF32("Sub"));
        const Node* mean = centred ? meanOfRows(*centred, 1) : nullptr;
        const bool centres = mean && mean->source(0) == centred->source(0);
        if (centres) {
            input = centred->source(0);
            nodes_.insert(nodes_.begin(), {mean, centred});
        }
        const Extents row{width.size()};
        const std::optional<Tensor> scale = takeAffine("Mul", row);
        const std::optional<Tensor> bias = centres ? takeAffine("Add", row) : std::nullopt;
        replace(centres ? "LayerNormalization" : "RMSNormalization", input,
                {{"epsilon", static_cast<float>(*epsilon)}}, scale.value_or(filled(row[0], 1)), bias);
    }

    void tryGroupNorm(const Node& norm) {
        const Node* grouped = rewriter_.producerOf(norm, 0, givesF32("Reshape"));
        const Node* restored = rewriter_.onlyReaderOf(norm, givesF32("Reshape"));
        if (!grouped || !restored || !grouped->wire(0))
            return;
        const Shape shape = rewriter_.contextOf(*grouped).shape(0);
        const NodeContext context = rewriter_.contextOf(norm);
        if (shape.size() < 3 || !isExact(shape) || !shape[1].isKnown() || context.shape(0)[0] != shape[0])
            return;
        const std::int64_t count = shape[1].size();
        const std::int64_t groups = context.shape(0)[1].size();
        const auto isFilled = [&](int port, double value) {
            return rewriter_.boundTensor(norm, port) &&
                   *rewriter_.boundTensor(norm, port) == filled(groups, value);
        };
        if (groups < 1 || count % groups != 0 || !isFilled(1, 1) || !isFilled(2, 0))
            return;
        nodes_ = {grouped, &norm, restored};
        Extents channels(shape.size() - 1, 1);
        channels[0] = count;
        const Tensor scale = takeAffine("Mul", channels).value_or(filled(count, 1));
        const Tensor bias = takeAffine("Add", channels).value_or(filled(count, 0));
        if (rewriter_.contextOf(*restored).outputTypes()[0].shape == shape)
            replace("GroupNormalization", grouped->source(0),
                    {{"epsilon", context.real("epsilon")}, {"num_groups", groups}}, scale, bias);
    }

private:
    static Tensor filled(std::int64_t length, double value) {
        return Tensor::generate(ElementType::F32, {length}, [value](std::int64_t) { return value; });
    }

    const Node* meanOfRows(const Node& reader, int port) const {
        const Node* mean = rewriter_.producerOf(reader, port, givesF32("ReduceMean"));
        if (!mean)
            return nullptr;
        const NodeContext context = rewriter_.contextOf(*mean);
        return context.flag("keepdims") && ops::chosenAxes(context) == std::set{context.type(0).rank() - 1}
                   ? mean
                   : nullptr;
    }

    /// Matches a division of `dividend` by the square root, written as a Div or as a Mul by the reciprocal.
    bool takeDivision(const Source& dividend) {
        const Node* next = rewriter_.onlyReaderOf(*nodes_.back(), givesF32());
        if (!next)
            return false;
        nodes_.push_back(next);
        if (next->is("Div") && next->source(0) == dividend)
            return true;
        const bool inverts =
            next->is("Reciprocal") || (next->is("Div") && rewriter_.boundNumber(*next, 0) == 1);
        const Node* product = inverts ? rewriter_.onlyReaderOf(*next, givesF32("Mul")) : nullptr;
        if (!product)
            return false;
        nodes_.push_back(product);
        return product->source(portNotReading(*product, *next)) == dividend;
    }

    /// If the next node is `op` with a constant of these extents, adds the node to the match and returns the
    /// constant as a vector.
    std::optional<Tensor> takeAffine(const char* op, const Extents& extents) {
        const Node* next = rewriter_.onlyReaderOf(*nodes_.back(), givesF32(op));
        const Tensor* operand =
            next ? rewriter_.boundTensor(*next, portNotReading(*next, *nodes_.back())) : nullptr;
        if (!operand || paddedToRank(operand->extents(), maxRank) != paddedToRank(extents, maxRank))
            return std::nullopt;
        nodes_.push_back(next);
        return Tensor::fromBytes(ElementType::F32, {operand->size()}, operand->bytes());
    }

    void replace(std::string_view op, const Source& input, Attributes attributes, const Tensor& scale,
                 const std::optional<Tensor>& bias) {
        const Node& last = *nodes_.back();
        std::set<NodeId> inner;
        for (const Node* node : std::span(nodes_).first(nodes_.size() - 1))
            inner.insert(node->id);
        const auto* value = std::get_if<Value>(&input);
        if (!value || rewriter_.typeOf(*value) != rewriter_.typeOf({last.id, 0}) ||
            !rewriter_.canAbsorb(last, inner))
            return;
        const NodeBuilder builder = rewriter_.builderFor(last);
        std::vector<Source> inputs{input, builder.constant("scale", scale)};
        if (bias)
            inputs.emplace_back(builder.constant("bias", *bias));
        rewriter_.replace(last, builder.add("norm", op, std::move(inputs), std::move(attributes)), inner);
    }

    Rewriter& rewriter_;
    std::vector<const Node*> nodes_; ///< The nodes matched so far, in order.
};

} // namespace

void recogniseNorms(Rewriter& rewriter, const Node& node) {
    if (rewriter.match(node, givesF32("Sqrt")))
        NormFinder(rewriter).tryRowNorm(node);
    else if (rewriter.match(node, givesF32("InstanceNormalization")))
        NormFinder(rewriter).tryGroupNorm(node);
}

} // namespace ty
