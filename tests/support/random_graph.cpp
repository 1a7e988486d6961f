#include "tests/support/random_graph.h"

#include "engine/core/random.h"
#include "engine/edit/parameters.h"
#include "engine/ir/portable_kernel.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"

#include <algorithm>

namespace ty::test {
namespace {

/// Proposes nodes blindly, and keeps those that the analysis accepts.
class GraphGrower {
public:
    GraphGrower(std::uint64_t seed, DrawCounts& draws)
        : draws_(draws), random_(seed), spatialAxes_(pick<int>({1, 2, 2, 2, 2, 3})) {}

    Graph grow() && {
        Extents extents{random_.integer(1, 3), pick<std::int64_t>({1, 3, 8, 16, 20})};
        for (int axis = 0; axis < spatialAxes_; ++axis)
            extents.push_back(random_.integer(4, spatialAxes_ == 3 ? 6 : 13));
        sketch_.input("x", toString(extents))
            .input("p0", "scalar", "bool")
            .input("p1", "1", "bool")
            .input("p2", "scalar", "bool");
        std::vector<Value> pool{{sketch_.id("x"), 0}};
        extend(pool, 14, 0);
        for (const Value value : {pool.back(), pick(pool)})
            attach("Output", {value});
        const std::optional<Value> largest = attach("ReduceMax", {pool.back()});
        if (const auto flag = largest ? attach("Greater", {*largest}, {}, literal("0.123")) : std::nullopt)
            attach("Output", {*flag});
        disturbVectors(sketch_.graph, random_);
        return std::move(sketch_.graph);
    }

private:
    template <class T>
    T pick(const std::vector<T>& choices) {
        return choices[random_.integer(0, std::ssize(choices) - 1)];
    }

    Integers perAxis(std::int64_t low, std::int64_t high, int times = 1) {
        Integers values(static_cast<std::size_t>(spatialAxes_) * times);
        std::ranges::generate(values, [&] { return random_.integer(low, high); });
        return values;
    }

    Attributes window() {
        Attributes attributes{{"kernel_shape", perAxis(1, 3)},
                              {"strides", perAxis(1, random_.integer(1, 2))},
                              {"dilations", perAxis(1, pick<std::int64_t>({1, 1, 2}))},
                              {"auto_pad", pick<std::string>({"SAME_UPPER", "SAME_UPPER", "SAME_LOWER",
                                                              "VALID", "NOTSET", "NOTSET"})}};
        if (attributes["auto_pad"] == Attribute("NOTSET"))
            attributes["pads"] = perAxis(0, 1, 2);
        return attributes;
    }

    std::optional<Value> attach(const std::string& op, const std::vector<Value>& inputs,
                                const Attributes& attributes = {}, const std::optional<Tensor>& bound = {}) {
        Graph trial = sketch_.graph;
        const NodeId id = addNode(trial, builtinOperators().get(op));
        trial.update(id, [&](Node& node) {
            for (int port = 0; port < std::ssize(inputs); ++port)
                node.setInput(port, inputs[port]);
            for (const auto& [name, value] : attributes)
                node.attributes[name] = value;
        });
        if (bound)
            trial.bind({id, 1}, "bound", {*bound});
        fitParameters(trial, builtinOperators());
        if (analyze(trial, builtinOperators()).hasErrors())
            return std::nullopt;
        sketch_.graph = std::move(trial);
        return Value{id, 0};
    }

    std::optional<Value> convolution(Value input) {
        Attributes attributes = window();
        attributes.insert({{"filters", pick<std::int64_t>({3, 8, 16, 16, 20})},
                           {"group", pick<std::int64_t>({1, 1, 1, 2, 4, 8, 16})},
                           {"bias", random_.integer(0, 1)}});
        return attach("Conv", {input}, attributes);
    }

    std::optional<Value> pooling(Value input) {
        const auto op = pick<std::string>({"MaxPool", "AveragePool"});
        Attributes attributes = window();
        attributes["ceil_mode"] = random_.integer(0, 1);
        // Dilated windows can miss the input, and a maximum of nothing would swamp every later value.
        if (op == "MaxPool")
            attributes.erase("dilations");
        else
            attributes["count_include_pad"] = random_.integer(0, 1);
        return attach(op, {input}, attributes);
    }

    std::optional<Value> residualBlock(Value input) {
        const Analysis analysis = analyze(sketch_.graph, builtinOperators());
        const ValueFacts* facts = analysis.factsOf(input);
        if (!facts || facts->type.rank() < 2)
            return std::nullopt;
        const std::int64_t channels = facts->type.shape[1].size();
        std::optional<Value> value =
            facts->type.rank() == 2
                ? attach("Gemm", {input}, {{"units", channels}})
                : attach(
                      "Conv", {input},
                      {{"filters", channels}, {"kernel_shape", perAxis(1, 3)}, {"strides", perAxis(1, 1)}});
        if (value && random_.integer(0, 1) == 1)
            value = attach("BatchNormalization", {*value});
        if (value)
            value = attach("Add", random_.integer(0, 1) == 1 ? std::vector{*value, input}
                                                             : std::vector{input, *value});
        return value ? attach("Relu", {*value}) : std::nullopt;
    }

    /// A product of unbounded values would square their size, until f32 rounding alone decided a later
    /// Softmax.
    std::optional<Value> gated(Value input, Value gate) {
        const std::optional<Value> bounded =
            attach("LRN", {gate}, {{"size", std::int64_t{1}}, {"alpha", 1.0F}, {"beta", 0.5F}});
        if (!bounded)
            return std::nullopt;
        return attach("Mul", random_.integer(0, 1) == 1 ? std::vector{input, *bounded}
                                                        : std::vector{*bounded, input});
    }

    /// Branches may read what was made outside them, and may end in different shapes.
    std::optional<Value> diamond(const std::vector<Value>& outer, int depth) {
        const std::optional<Value> gate =
            attach("Switch", {outer.back(), {sketch_.id(std::format("p{}", random_.integer(0, 2))), 0}});
        if (!gate)
            return std::nullopt;
        std::vector<Value> ends;
        for (const int port : {0, 1}) {
            std::vector<Value> pool{pick(outer), {gate->node, port}};
            extend(pool, static_cast<int>(random_.integer(0, 3)), depth + 1);
            ends.push_back(pool.back());
        }
        return attach("Merge", ends);
    }

    /// Through a table, and out of it in one of the ways that there are.
    std::optional<Value> viaTable(Value first, Value second) {
        const std::optional<Value> table = attach("SequenceConstruct", {first, second});
        if (!table)
            return std::nullopt;
        if (random_.integer(0, 1) == 0)
            return attach(pick<std::string>({"Sum", "Concat"}), {*table});
        return attach("SequenceAt", {*table}, {}, literal(pick<std::string>({"i64 0", "i64 -2"})));
    }

    /// A node that is live only when `gate` is, whatever its input.
    std::optional<Value> gatedCopy(Value input, Value gate) {
        const std::optional<Value> copy = attach(pick<std::string>({"Relu", "Identity", "Neg"}), {input});
        if (copy)
            sketch_.graph.connect({copy->node, gatePort}, gate);
        return copy;
    }

    std::optional<Value> propose(const std::vector<Value>& pool, int depth) {
        const Value last = pool.back();
        switch (random_.integer(0, 20)) {
        case 0:
        case 1:
        case 2: return convolution(last);
        case 3:
        case 4: return pooling(last);
        case 5:
        case 6: return residualBlock(last);
        case 7:
        case 8: return depth < 2 ? diamond(pool, depth) : std::nullopt;
        case 9:
            return random_.integer(0, 1) == 0 ? attach("Add", {last, pick(pool)}) : gated(last, pick(pool));
        case 10: return attach("Concat", {last, pick(pool)}, {{"axis", random_.integer(-1, 1)}});
        case 11: return attach("LRN", {last}, {{"size", random_.integer(2, 5)}, {"alpha", 0.5F}});
        case 12:
            return attach(pick<std::string>({"Relu", "BatchNormalization", "Identity", "Dropout"}), {last});
        case 13: return attach("Softmax", {last}, {{"axis", random_.integer(-1, 1)}});
        case 14: {
            const auto summary =
                attach(pick<std::string>({"GlobalAveragePool", "GlobalMaxPool", "ReduceMean"}), {last});
            return summary ? gated(last, *summary) : std::nullopt;
        }
        case 15: {
            // Not 1/n, which would cancel a Softmax's mean and leave only rounding noise to compare.
            const auto constant = attach("Constant", {}, {{"value", literal("[-0.37]")}});
            return constant ? attach("Add", {last, *constant}) : std::nullopt;
        }
        case 16:
            return pool.size() > 8 ? attach(pick<std::string>({"Flatten", "Reshape", "Squeeze"}), {last})
                                   : std::nullopt;
        case 17: return viaTable(last, pick(pool));
        case 18: return gatedCopy(pick(pool), last);
        case 19: return attach("Sum", {last, pick(pool), pick(pool)});
        default:
            return attach("Gemm", {last},
                          {{"units", random_.integer(1, 20)}, {"transB", random_.integer(0, 1)}});
        }
    }

    /// An addition whose operands' shapes are not yet known might not fit in a run, so such values end the
    /// line.
    void extend(std::vector<Value>& pool, int count, int depth) {
        for (int attempt = 0; attempt < 4 * count && std::ssize(pool) < count + 2; ++attempt) {
            const std::optional<Value> value = propose(pool, depth);
            ++draws_.tried;
            if (!value)
                continue;
            ++draws_.kept;
            const Analysis analysis = analyze(sketch_.graph, builtinOperators());
            const ValueFacts* facts = analysis.factsOf(*value);
            if (facts && isConcrete(facts->type.shape))
                pool.push_back(*value);
            else if (const auto after = depth == 0 ? attach("Relu", {*value}) : std::nullopt)
                attach("Output", {*after});
        }
    }

    DrawCounts& draws_;
    Random random_;
    int spatialAxes_;
    Sketch sketch_;
};

} // namespace

Graph randomGraph(std::uint64_t seed, DrawCounts* draws) {
    DrawCounts uncounted;
    return GraphGrower(seed, draws ? *draws : uncounted).grow();
}

std::vector<Tensor> interpret(const Graph& graph, const InputValues& inputs) {
    std::map<Value, Tensor> live;
    for (const NodeId id : topologicalOrder(graph)) {
        const Node& node = graph.node(id);
        std::vector<std::optional<ValueFacts>> operands(node.inputs.size());
        bool hasDeadInput = node.gate && !live.contains(*node.gate);
        for (int port = 0; port < node.inputCount(); ++port) {
            const Value* wire = node.wire(port);
            hasDeadInput = hasDeadInput || (wire && !live.contains(*wire));
            if (const Tensor* tensor =
                    wire && live.contains(*wire) ? &live.at(*wire) : graph.boundTensor(node, port)) {
                operands[port] = {tensor->type(), *tensor};
                if (node.is(own::merge))
                    live[{id, 0}] = *tensor;
            }
        }
        const NodeContext context(node, *builtinOperators().find(node), operands);
        if (hasDeadInput || node.is(own::merge) || node.is(own::output))
            continue;
        if (node.is(own::switchNode))
            live[{id, static_cast<int>(context.constant(1)->at(0))}] = *context.constant(0);
        else if (!node.is(own::input))
            live[{id, 0}] = evaluate(context)[0];
        else if (inputs.contains(id))
            live[{id, 0}] = inputs.at(id);
    }
    std::vector<Tensor> outputs;
    std::ranges::transform(graph.nodesOf(own::output), std::back_inserter(outputs),
                           [&](const Node* output) { return live.at(*output->wire(0)); });
    return outputs;
}

} // namespace ty::test
