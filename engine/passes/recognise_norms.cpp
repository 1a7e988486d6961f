// Before: d = x − Mean(x);  y = d / √(Mean(d²) + ε) × γ + β      After: y = LayerNorm(x, γ, β)
// Before: y = x / √(Mean(x²) + ε) × γ                            After: y = RMSNorm(x, γ)
// Before: y = Reshape(InstanceNorm(Reshape(x, groups), 1, 0)) × γ + β      After: y = GroupNorm(x, γ, β)

#include "engine/ops/rules.h"
#include "engine/passes/matcher.h"
#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {
namespace {

class NormFinder {
public:
    NormFinder(Graph& graph, Matcher& matcher) : graph_(graph), matcher_(matcher) {}

    void tryRowNorm(const Node& root) {
        const Node* sum = matcher_.producerOf(root.source(0), "Add");
        if (!sum)
            return;
        const int meanPort = sum->wire(0) ? 0 : 1;
        const std::optional<double> epsilon = matcher_.numberOn(*sum, 1 - meanPort);
        const Node* variance = meanOfRows(sum->source(meanPort));
        const Node* square = variance ? matcher_.producerOf(variance->source(0)) : nullptr;
        if (!epsilon || !square || !square->wire(0) ||
            !(square->is("Pow") ? matcher_.numberOn(*square, 1) == 2
                                : square->is("Mul") && square->source(0) == square->source(1)))
            return;
        nodes_ = {square, variance, sum, &root};
        Source input = square->source(0);
        const Extents extents = matcher_.contextOf(*square).extents(0);
        if (!takeDivision(input))
            return;

        const Node* centred = matcher_.producerOf(input, "Sub");
        const Node* mean = centred ? meanOfRows(centred->source(1)) : nullptr;
        const bool centres = mean && mean->source(0) == centred->source(0);
        if (centres) {
            input = centred->source(0);
            nodes_.insert(nodes_.begin(), {mean, centred});
        }
        const Extents row{extents.back()};
        const std::optional<Tensor> scale = takeAffine("Mul", row);
        const std::optional<Tensor> bias = centres ? takeAffine("Add", row) : std::nullopt;
        replace(centres ? "LayerNormalization" : "RMSNormalization", input,
                {{"epsilon", static_cast<float>(*epsilon)}}, scale.value_or(filled(row[0], 1)), bias);
    }

    void tryGroupNorm(const Node& norm) {
        const Node* grouped = matcher_.producerOf(norm.source(0), "Reshape");
        const Node* restored = matcher_.onlyReaderOf(norm, "Reshape");
        if (!grouped || !restored || !grouped->wire(0))
            return;
        const Extents extents = matcher_.contextOf(*grouped).extents(0);
        const NodeContext context = matcher_.contextOf(norm);
        const Extents groups = context.extents(0);
        const auto isFilled = [&](int port, double value) {
            return matcher_.boundTo(norm, port) && *matcher_.boundTo(norm, port) == filled(groups[1], value);
        };
        if (extents.size() < 3 || groups[0] != extents[0] || groups[1] == 0 || extents[1] % groups[1] != 0 ||
            !isFilled(1, 1) || !isFilled(2, 0))
            return;
        nodes_ = {grouped, &norm, restored};
        Extents channels(extents.size() - 1, 1);
        channels[0] = extents[1];
        const Tensor scale = takeAffine("Mul", channels).value_or(filled(extents[1], 1));
        const Tensor bias = takeAffine("Add", channels).value_or(filled(extents[1], 0));
        if (matcher_.contextOf(*restored).outputExtents() == extents)
            replace("GroupNormalization", grouped->source(0),
                    {{"epsilon", context.real("epsilon")}, {"num_groups", groups[1]}}, scale, bias);
    }

private:
    static Tensor filled(std::int64_t length, double value) {
        return Tensor::generate(ElementType::F32, {length}, [value](std::int64_t) { return value; });
    }

    const Node* meanOfRows(const Source& source) const {
        const Node* mean = matcher_.producerOf(source, "ReduceMean");
        if (!mean)
            return nullptr;
        const NodeContext context = matcher_.contextOf(*mean);
        return context.flag("keepdims") && ops::chosenAxes(context) == std::set{context.type(0).rank() - 1}
                   ? mean
                   : nullptr;
    }

    /// By the root itself, or as a product with its reciprocal.
    bool takeDivision(const Source& dividend) {
        const Node* next = matcher_.onlyReaderOf(*nodes_.back());
        if (!next)
            return false;
        nodes_.push_back(next);
        if (next->is("Div") && next->source(0) == dividend)
            return true;
        const bool inverts = next->is("Reciprocal") || (next->is("Div") && matcher_.numberOn(*next, 0) == 1);
        const Node* product = inverts ? matcher_.onlyReaderOf(*next, "Mul") : nullptr;
        if (!product)
            return false;
        nodes_.push_back(product);
        return product->source(Matcher::portBeside(*product, *next)) == dividend;
    }

    /// If the next node is that operator with a constant of these extents, takes it in and gives that as a
    /// vector.
    std::optional<Tensor> takeAffine(std::string_view op, const Extents& extents) {
        const Node* next = matcher_.onlyReaderOf(*nodes_.back(), op);
        const Tensor* operand =
            next ? matcher_.boundTo(*next, Matcher::portBeside(*next, *nodes_.back())) : nullptr;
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
        if (!value || matcher_.typeOf(*value) != matcher_.typeOf({last.id, 0}) ||
            !matcher_.replace(last, inner, op, {input}, std::move(attributes)))
            return;
        graph_.bind({last.id, 1}, last.name + ".scale", {scale});
        if (bias)
            graph_.bind({last.id, 2}, last.name + ".bias", {*bias});
    }

    Graph& graph_;
    Matcher& matcher_;
    std::vector<const Node*> nodes_; ///< Of the pattern so far, in order.
};

} // namespace

bool recogniseNorms(Graph& graph, const Registry& registry, const Analysis& analysis) {
    Matcher matcher(graph, registry, analysis);
    NormFinder finder(graph, matcher);
    for (const NodeId id : analysis.order) {
        if (const Node* root = matcher.nodeAt(id, "Sqrt"))
            finder.tryRowNorm(*root);
        else if (const Node* norm = matcher.nodeAt(id, "InstanceNormalization"))
            finder.tryGroupNorm(*norm);
    }
    return matcher.finish();
}

} // namespace ty
