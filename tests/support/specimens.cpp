#include "tests/support/specimens.h"

#include "engine/core/random.h"
#include "engine/core/text.h"
#include "engine/ops/builtin.h"
#include "engine/ops/training/losses.h"
#include "engine/session/lookup.h"
#include "tests/support/recipes.h"

namespace ty::test {
namespace {

/// Returns the name of what gives it.
std::string addOperand(Sketch& sketch, const std::string& name, const std::string& spec,
                       const std::string& floatType) {
    const Texts words = split(spec, ' ');
    if (words[0] == "table") {
        Texts entries;
        for (const std::string& shape : words | std::views::drop(1))
            entries.push_back(
                addOperand(sketch, std::format("{}_{}", name, entries.size()), shape, floatType));
        sketch.add(name, "SequenceConstruct", join(entries, ","));
    } else if (words[0] == "positive") {
        sketch.add(name, "Exp", addOperand(sketch, name + "_log", words[1], floatType));
    } else if (words[0] == "above-one") {
        sketch.add(name, "Exp", addOperand(sketch, name + "_log", "positive " + words[1], floatType));
    } else {
        sketch.input(name, words.back(), words.size() > 1 ? words[0] : floatType);
    }
    return name;
}

/// Fresh biases are zero and fresh statistics neutral, which would hide mistakes.
void disturbParameters(Graph& graph) {
    for (const auto& [name, weight] : Graph::Weights(graph.weights())) {
        Random random(name);
        const auto disturbed = [&, &old = weight.tensor](std::int64_t at) {
            return old.at(at) + random.uniform(-0.4, 0.4);
        };
        if (weight.role != WeightRole::Constant)
            graph.setWeight(
                name,
                {Tensor::generate(weight.tensor.element(), weight.tensor.extents(), disturbed), weight.role});
    }
}

Specimen cook(const Recipe& recipe, const std::string& floatType) {
    Sketch sketch;
    const Texts specs = split(recipe.inputs, '|');
    Texts sources;
    for (const std::string& spec : specs)
        sources.push_back(spec.starts_with('=') || spec == "_"
                              ? "_"
                              : addOperand(sketch, std::format("x{}", sources.size()), spec, floatType));
    sketch.add("it", recipe.op, join(sources, ","), recipe.attributes);
    for (int port = 0; port < std::ssize(specs); ++port) {
        if (specs[port].starts_with('='))
            sketch.bind("it", port,
                        specs[port].starts_with("==") ? floatType + specs[port].substr(2)
                                                      : specs[port].substr(1));
    }
    sketch.output(sketch.graph.findNode("it")->outputCount() > 1 ? "it:0" : "it");
    disturbParameters(sketch.graph);
    return {std::format("{}({}) {}{}", recipe.op, recipe.inputs, recipe.attributes,
                        recipe.phase == Phase::Training ? " in training" : ""),
            sketch.graph, recipe.phase};
}

Recipe plainRecipeOf(const Operator& definition) {
    const auto specOf = [](const InputPort& port) {
        return port.kind == PortKind::Data && !port.optional ? "3x7" : "_";
    };
    return {definition.type, join(definition.inputs, "|", specOf)};
}

/// The number that a tensor, or all in a table, adds up to with seeded factors.
std::string addWeightedTotal(Sketch& sketch, const std::string& source, const TensorType& type) {
    const std::string name = std::format("total{}", sketch.graph.size());
    if (!type.isTable()) {
        Random random(name);
        sketch.add(name + "_terms", "Mul", source).add(name, "ReduceSum", name + "_terms", "keepdims=0");
        sketch.graph.bind({sketch.id(name + "_terms"), 1}, name,
                          {Tensor::generate(type.element, toExtents(type.shape),
                                            [&](std::int64_t) { return random.uniform(0.5, 2); })});
        return name;
    }
    Texts totals;
    for (const TensorType& entry : type.entries) {
        const std::string picked = std::format("{}_{}", name, totals.size());
        sketch.add(picked, "SequenceAt", source).bind(picked, 1, std::format("i64 {}", totals.size()));
        totals.push_back(addWeightedTotal(sketch, picked, entry));
    }
    sketch.add(name, "Sum", join(totals, ","));
    return name;
}

} // namespace

std::vector<Specimen> specimens(const std::string& floatType) {
    std::vector<Specimen> all;
    for (const Recipe& recipe : recipes())
        all.push_back(cook(recipe, floatType));
    // Only training runs a loss, so that suite has them.
    std::set<std::string> seen(ops::lossTypes.begin(), ops::lossTypes.end());
    for (const Specimen& specimen : all)
        std::ranges::transform(specimen.graph.nodes(), std::inserter(seen, seen.end()), &Node::op);
    for (const Operator& definition : builtinOperators().operators()) {
        if (!seen.contains(definition.type))
            all.push_back(cook(plainRecipeOf(definition), floatType));
    }
    return all;
}

std::vector<Source> differentiableSources(const Graph& graph) {
    std::vector<Source> sources;
    for (const Node* input : graph.nodesOf(own::input)) {
        if (isFloat(statedElement(*input)))
            sources.emplace_back(Value{input->id, 0});
    }
    for (const auto& [name, weight] : graph.weights()) {
        if (weight.role != WeightRole::Constant)
            sources.emplace_back(Binding{name});
    }
    return sources;
}

Objective addWeightedSum(Graph& graph) {
    Sketch sketch{graph};
    const Value first = findObjective(graph, {}).value;
    const std::string total = addWeightedTotal(sketch, nameOfValue(graph, first),
                                               analyze(graph, builtinOperators()).factsOf(first)->type);
    graph = sketch.output(total).graph;
    return {findValue(graph, total)};
}

} // namespace ty::test
