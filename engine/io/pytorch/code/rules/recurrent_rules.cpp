// RNN, GRU and LSTM. ONNX has a node for each layer, with the directions on an axis of their own and its own
// order of gates. PyTorch has one module for a stack of layers, and a tensor for each layer and direction.

#include "engine/io/pytorch/code/rules/rules.h"
#include "engine/ir/portable_kernel.h"
#include "engine/ops/common/recurrent.h"
#include "engine/ops/common/settings.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

using ops::RecurrentPort;

/// Finds which element of which weight each element of an input is. Exporters slice and join PyTorch's
/// parameters into ONNX's order, so those nodes are run on the elements' numbers.
class ElementTracer {
public:
    explicit ElementTracer(NodeWriter& layer) : layer_(layer), translation_(layer.translation()) {}

    Tensor numbersOf(const Source& source) {
        if (const std::string* name = layer_.weightName(source)) {
            const Tensor& values = translation_.graph.weights().at(*name).tensor;
            const auto known = std::ranges::find(weights_, *name, &WeightRun::weight);
            const std::int64_t next = weights_.empty() ? 0 : weights_.back().first + weights_.back().count;
            const std::int64_t first = known == weights_.end()
                                           ? weights_.emplace_back(*name, next, values.size()).first
                                           : known->first;
            return Tensor::generate(ElementType::I64, values.extents(),
                                    [&](std::int64_t at) { return first + at; });
        }
        const Value value = std::get<Value>(translation_.originOf(source));
        const Node& node = translation_.graph.node(value.node);
        if (!translation_.rearrangesWeights(node.id) || node.is("Identity") || node.domain == ownDomain)
            fail("PyTorch's recurrent layers store their weights, so {} cannot compute them", node.name);
        std::vector<std::optional<ValueFacts>> inputs(node.inputs.size());
        const NodeWriter mover(translation_, node);
        for (int port = 0; port < node.inputCount(); ++port) {
            if (!node.hasInput(port))
                continue;
            const bool isData = port == 0 || node.is("Concat");
            if (!isData)
                mover.requireFixed(port);
            const Tensor input = isData ? numbersOf(node.source(port)) : *mover.fixed(port);
            inputs[port] = {input.type(), input};
        }
        return evaluate({node, mover.context().definition(), std::move(inputs)}).at(value.port);
    }

    /// The blocks of `numbers` that start at these places, as one tensor of the state dict.
    StoredTensor gather(const std::string& name, const Extents& extents, const Tensor& numbers,
                        const Integers& starts) {
        const std::int64_t length = elementCount(extents) / std::ssize(starts);
        std::vector<WeightRun> runs;
        for (const std::int64_t start : starts) {
            for (const std::int64_t number : numbers.values<std::int64_t>().subspan(start, length)) {
                const WeightRun& owner =
                    *std::prev(std::ranges::upper_bound(weights_, number, {}, &WeightRun::first));
                if (runs.empty() || runs.back().first + runs.back().count != number - owner.first ||
                    runs.back().weight != owner.weight)
                    runs.push_back({owner.weight, number - owner.first, 0});
                ++runs.back().count;
            }
        }
        const Graph::Weights& weights = translation_.graph.weights();
        const Weight& first = weights.at(runs.at(0).weight);
        if (std::ranges::any_of(
                runs, [&](const WeightRun& run) { return weights.at(run.weight).role != first.role; }))
            fail("PyTorch cannot freeze a part of its {}", name);
        StoredTensor tensor{name, {first.tensor.element(), toShape(extents)}, std::move(runs)};
        tensor.isFrozen = first.role != WeightRole::Trainable;
        if (first.role == WeightRole::Constant) {
            tensor.values = valuesOf(tensor, translation_.graph);
            tensor.runs.clear();
        }
        return tensor;
    }

private:
    NodeWriter& layer_;
    Translation& translation_;
    std::vector<WeightRun> weights_; ///< Each weight with the numbers that it was given.
};

bool holdsZeros(const NodeWriter& reader, int port) {
    if (!reader.has(port) || reader.isFilledWith(port, 0))
        return true;
    const Source source = reader.translation().originOf(reader.node().source(port));
    if (!std::holds_alternative<Value>(source))
        return false;
    const NodeWriter producer(reader.translation(),
                              reader.translation().graph.node(std::get<Value>(source).node));
    if (!producer.node().is("ConstantOfShape"))
        return producer.context().traits().onlyMovesData && holdsZeros(producer, 0);
    const auto* fill = attributeOf<Tensor>(producer.node(), "value");
    return !fill || fill->at(0) == 0;
}

bool startsFromZeros(const NodeWriter& layer) {
    return holdsZeros(layer, RecurrentPort::firstHidden) && holdsZeros(layer, RecurrentPort::firstCell);
}

/// The module's arguments apart from its sizes. Throws Error for what PyTorch's layers lack.
Expr recurrentOptionsOf(const NodeWriter& layer) {
    const Node& node = layer.node();
    const NodeContext& context = layer.context();
    const auto* activations = attributeOf<Texts>(node, "activations");
    const bool isRectified = node.is("RNN") && activations && !activations->empty() &&
                             std::ranges::count(*activations, "Relu") == std::ssize(*activations);
    if (!isRectified && !ops::hasDefaultActivations(context))
        fail("PyTorch's {} has no such activations", node.op);
    if (node.attributes.contains("clip") || layer.has(RecurrentPort::peepholes) ||
        (node.is("LSTM") && context.flag("input_forget")))
        fail("PyTorch's {} has no clip, peepholes or coupled gates", node.op);
    if (node.is("GRU") && !context.flag("linear_before_reset"))
        fail("PyTorch's GRU resets after the state's product; turn on Reset last (linear_before_reset)");
    if (context.get<std::string>("direction") == "reverse" && layer.has(RecurrentPort::lengths))
        fail("PyTorch has no reversed layer for sequences of different lengths");
    return py("[nonlinearity=$0, bias=$1?True, bidirectional=$2?False,]",
              isRectified ? stringLiteral("relu") : Expr(), layer.has(RecurrentPort::bias),
              ops::directionCount(context) == 2);
}

bool hasOrder(const Node* transpose, const Integers& order) {
    const auto* stated = transpose ? attributeOf<Integers>(*transpose, "perm") : nullptr;
    return stated && *stated == order;
}

/// The one reader of this operator, apart from those that only measure the value for it.
const Node* dataReaderOf(const NodeWriter& writer, OperatorName op) {
    const Translation& translation = writer.translation();
    const Node* found = nullptr;
    for (const InputRef& reader : translation.readers.of({writer.node().id, 0})) {
        const Node& node = translation.graph.node(reader.node);
        const auto isOpen = [&](const Dim& size) { return translation.canExpress(size); };
        if (node.is("Shape") && std::ranges::all_of(writer.resultType().shape, isOpen))
            continue;
        if (found || reader.port != 0 || !node.is(op) ||
            translation.analysis.of(node.id).guard != translation.analysis.of(writer.node().id).guard)
            return nullptr;
        found = &node;
    }
    return found;
}

/// The nodes that turn a layer's result into PyTorch's, whose directions are side by side. Empty if the model
/// does something else with it.
std::vector<const Node*> joinOfDirections(const NodeWriter& layer) {
    Translation& translation = layer.translation();
    std::vector<const Node*> nodes;
    const bool isBatchFirst = layer.context().flag("layout");
    const bool hasOneDirection = ops::directionCount(layer.context()) == 1;
    if (const Node* order = dataReaderOf(layer, "Transpose"); !isBatchFirst && hasOrder(order, {0, 2, 1, 3}))
        nodes = {order, dataReaderOf(NodeWriter(translation, *order), "Reshape")};
    else if (const Node* squeeze = hasOneDirection ? dataReaderOf(layer, "Squeeze") : nullptr)
        nodes = {squeeze};
    else if (isBatchFirst || hasOneDirection)
        nodes = {dataReaderOf(layer, "Reshape")};
    const ValueFacts* result =
        nodes.empty() || !nodes.back() ? nullptr : translation.analysis.factsOf({nodes.back()->id, 0});
    const Shape& input = layer.type().shape;
    const Dim width = layer.type(RecurrentPort::recurrence).shape[2] * ops::directionCount(layer.context());
    return result && isExact(input) && result->type.shape == Shape{input[0], input[1], width}
               ? nodes
               : std::vector<const Node*>();
}

class StackWriter {
public:
    explicit StackWriter(NodeWriter& first)
        : first_(first), translation_(first.translation()), options_(recurrentOptionsOf(first)) {
        for (const Node* next = &first.node(); next; next = nextLayer()) {
            layers_.push_back(next);
            join_ = joinOfDirections(NodeWriter(translation_, *next));
            absorbed_.insert(absorbed_.end(), join_.begin(), join_.end());
        }
    }

    void write() {
        // PyTorch exports batch_first as a Transpose on either side.
        const Node* before = first_.producer(0, "Transpose");
        const Node* after =
            join_.empty() ? nullptr : dataReaderOf(NodeWriter(translation_, *join_.back()), "Transpose");
        const bool isWrapped = !hasBatchLayout() && hasOrder(before, {1, 0, 2}) && hasOrder(after, {1, 0, 2});
        isBatchFirst_ = isWrapped || hasBatchLayout();
        if (isWrapped)
            absorbed_.push_back(join_.emplace_back(after));
        const Expr input = isWrapped ? NodeWriter(translation_, *before).tensor() : first_.tensor();
        const Expr sequence = call(first_.temporary(reversedIfNeeded(input)));

        for (const Node* node : absorbed_)
            translation_.written.insert(node->id);
        for (const Node* node : layers_)
            translation_.written.insert(node->id);
        translation_.values[{first_.node().id, 0}] = {};
        if (!join_.empty()) {
            first_.giveAs(*join_.back(), reversedIfNeeded(sequence));
            return;
        }
        const Expr split =
            py("$0.unflatten(2, ($1, $2))", reversedIfNeeded(sequence), directions(), hiddenSize());
        first_.giveAs(*layers_.back(), hasBatchLayout() ? split : py("$0.transpose(1, 2)", split));
    }

private:
    bool hasBatchLayout() const { return first_.context().flag("layout"); }
    std::int64_t directions() const { return ops::directionCount(first_.context()); }
    std::int64_t hiddenSize() const { return first_.type(RecurrentPort::recurrence).shape[2].size(); }

    Expr reversedIfNeeded(const Expr& sequence) const {
        const bool isReversed = first_.context().get<std::string>("direction") == "reverse";
        return isReversed ? py("$0.flip($1)", sequence, isBatchFirst_ ? 1 : 0) : sequence;
    }

    /// The next layer of the same PyTorch module.
    const Node* nextLayer() const {
        const Node* next =
            join_.empty() || !first_.place().isTraced
                ? nullptr
                : dataReaderOf(NodeWriter(translation_, *join_.back()), first_.node().operatorName());
        if (!next || next->attributes != first_.node().attributes || next->hasInput(RecurrentPort::lengths) ||
            first_.has(RecurrentPort::lengths) ||
            next->hasInput(RecurrentPort::bias) != first_.has(RecurrentPort::bias) ||
            next->hasInput(RecurrentPort::peepholes))
            return nullptr;
        const NodeWriter layer(translation_, *next);
        return layer.place().scope == first_.place().scope && startsFromZeros(layer) &&
                       startsFromZeros(first_) &&
                       layer.type(RecurrentPort::recurrence) == first_.type(RecurrentPort::recurrence)
                   ? next
                   : nullptr;
    }

    void addTensorsOf(const Node& layer, int number, std::vector<StoredTensor>& tensors) {
        // For each of PyTorch's gates, its place in ONNX.
        const Integers gates = layer.is("LSTM")  ? Integers{0, 2, 3, 1}
                               : layer.is("GRU") ? Integers{1, 0, 2}
                                                 : Integers{0};
        ElementTracer tracer(first_);
        for (const int port : {RecurrentPort::weights, RecurrentPort::recurrence, RecurrentPort::bias}) {
            if (!layer.hasInput(port))
                continue;
            const Tensor numbers = tracer.numbersOf(layer.source(port));
            const bool isBias = port == RecurrentPort::bias;
            Extents extents{std::ssize(gates) * hiddenSize()};
            if (!isBias)
                extents.push_back(numbers.extents()[2]);
            const std::int64_t count = elementCount(extents);
            for (std::int64_t part = 0; part < numbers.size() / count; ++part) {
                Integers starts;
                for (const std::int64_t gate : gates)
                    starts.push_back(part * count + gate * count / std::ssize(gates));
                const bool isOfState = isBias ? part % 2 == 1 : port == RecurrentPort::recurrence;
                const std::string name =
                    std::format("{}_{}_l{}{}", isBias ? "bias" : "weight", isOfState ? "hh" : "ih", number,
                                part >= (isBias ? 2 : 1) ? "_reverse" : "");
                tensors.push_back(tracer.gather(name, extents, numbers, starts));
            }
        }
    }

    Expr module() {
        std::vector<StoredTensor> tensors;
        for (int number = 0; const Node* layer : layers_)
            addTensorsOf(*layer, number++, tensors);
        const std::optional<Expr> layer = first_.layerHolding(
            py("$0($1, $2, num_layers=$3?1, batch_first=$4?False, *$5)", nameExpr("nn." + first_.node().op),
               hinted("input_size", first_.type(RecurrentPort::weights).shape[2].size()),
               hinted("hidden_size", hiddenSize()), std::ssize(layers_), isBatchFirst_, options_),
            std::move(tensors));
        if (!layer)
            fail("it shares only some of its weights with another node, which nn.{} cannot do",
                 first_.node().op);
        return *layer;
    }

    Expr firstState() {
        if (startsFromZeros(first_))
            return {};
        const auto stateAt = [&](int port, int other) {
            const Expr given =
                first_.has(port) ? first_.tensor(port) : py("torch.zeros_like($0)", first_.tensor(other));
            return py(hasBatchLayout() ? "$0.transpose(0, 1).contiguous()" : "$0.contiguous()", given);
        };
        Expr hidden = stateAt(RecurrentPort::firstHidden, RecurrentPort::firstCell);
        if (!first_.node().is("LSTM"))
            return hidden;
        return tupleOf({hidden, stateAt(RecurrentPort::firstCell, RecurrentPort::firstHidden)});
    }

    Expr variable(std::string hint) {
        const Exprs guard = translation_.testsOf(translation_.analysis.of(first_.node().id).guard);
        return translation_.listing.addVariable({.hint = std::move(hint), .guard = guard});
    }

    void giveStates(const Exprs& states) {
        for (std::int64_t first = 0; const Node* node : layers_) {
            NodeWriter layer(translation_, *node);
            for (int output = 1; output < node->outputCount(); ++output) {
                const Expr own = py(layers_.size() == 1 ? "$0" : "$0[$1:$2]", states.at(output - 1), first,
                                    first + directions());
                layer.give(hasBatchLayout() ? py("$0.transpose(0, 1)", own) : own, output);
            }
            first += directions();
        }
    }

    Expr call(const Expr& input) {
        const bool isPacked = first_.has(RecurrentPort::lengths);
        const Expr given =
            !isPacked ? input
                      : first_.temporary(py("nn.utils.rnn.pack_padded_sequence($0, $1.cpu(), batch_first=$2, "
                                            "enforce_sorted=False)",
                                            input, first_.tensor(RecurrentPort::lengths), isBatchFirst_),
                                         "packed");
        Expr sequence = variable("");
        Exprs states{variable("hidden")};
        if (first_.node().is("LSTM"))
            states.push_back(variable("cell"));
        const Expr layer = module();
        first_.add({.target = tupleOf({sequence, states.size() == 1 ? states[0] : tupleOf(states)}),
                    .value = py("$0($1, $2)", layer, given, firstState())});
        giveStates(states);
        if (!isPacked)
            return sequence;
        Expr padded = variable("");
        first_.add(
            {.target = tupleOf({padded, variable("")}),
             .value = py("nn.utils.rnn.pad_packed_sequence($0, batch_first=$1, total_length=$2.shape[$3])",
                         sequence, isBatchFirst_, input, isBatchFirst_ ? 1 : 0)});
        return padded;
    }

    NodeWriter& first_;
    Translation& translation_;
    Expr options_;
    std::vector<const Node*> layers_;
    std::vector<const Node*> join_; ///< The nodes after the last layer whose work the module does.
    std::vector<const Node*> absorbed_;
    bool isBatchFirst_ = false;
};

} // namespace

void addRecurrentRules(Rules& rules) {
    for (const char* op : {"RNN", "GRU", "LSTM"}) {
        rules[op] = [](NodeWriter& writer) {
            if (!isConcrete(writer.type(RecurrentPort::weights)) ||
                !isConcrete(writer.type(RecurrentPort::recurrence)))
                fail("PyTorch's recurrent layers store their weights, so their sizes cannot be open");
            StackWriter(writer).write();
        };
    }
}

} // namespace ty::pytorch
