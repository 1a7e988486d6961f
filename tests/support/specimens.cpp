#include "tests/support/specimens.h"

#include "engine/core/random.h"
#include "engine/core/text.h"
#include "engine/ops/builtin.h"

namespace ty::test {
namespace {

struct Recipe {
    std::string op;
    /// Separated by |. Each is a shape, with its type in front unless it is a float; or = and a literal to
    /// bind; or table and the shapes of its entries; or positive and a shape.
    std::string inputs;
    std::string attributes;
    Phase phase = Phase::Inference;
};

std::vector<Recipe> layerRecipes() {
    return {
        {"Conv", "2x3x6x5", "filters=4"},
        {"Conv", "2x4x7x6", "filters=6; group=2; strides=2,1; dilations=1,2; bias=0"},
        {"Conv", "1x8x5x5", "filters=8; group=8"},
        {"Conv", "2x2x7", "filters=3; kernel_shape=2; strides=2; auto_pad=VALID"},
        {"Conv", "1x2x3x4x3", "filters=2; kernel_shape=2,2,2; strides=1,1,1"},
        {"Gemm", "3x5", "units=4"},
        {"Gemm", "3x5", "units=4; transB=0; bias=0"},
        {"Gemm", "5x3", "units=4; transA=1; alpha=0.5; beta=2"},
        {"Gemm", "5", "units=4"},
        {"Dropout", "4x6"},
        {"Dropout", "4x6", "scale=0"},
        {"Dropout", "4x6", "", Phase::Training},
        {"Dropout", "4x6", "scale=0", Phase::Training},
        {"BatchNormalization", "3x4x3x2"},
        {"BatchNormalization", "3x4x3x2", "", Phase::Training},
        {"BatchNormalization", "6x3", "affine=0", Phase::Training},
        {"LRN", "2x16x3x2", "alpha=0.8"},
        {"LRN", "2x5x3", "size=4; alpha=0.8; beta=0.6; bias=2"},
        {"Relu", "3x7"},
        {"Softmax", "3x5"},
        {"Softmax", "2x4x3", "axis=1"},
        {"MaxPool", "2x3x6x5", "kernel_shape=3,2; strides=2,1; pads=1,0,1,1"},
        {"MaxPool", "1x2x5x5", "ceil_mode=1"},
        {"MaxPool", "1x2x6x6", "dilations=2,2"},
        {"AveragePool", "2x3x6x5", "kernel_shape=3,3; pads=1,1,1,1"},
        {"AveragePool", "1x2x4x4",
         "kernel_shape=3,3; pads=1,1,1,1; ceil_mode=1; count_include_pad=1; divide=0"},
        {"GlobalAveragePool", "2x3x4x2"},
        {"GlobalMaxPool", "2x3x4x2"},
    };
}

std::vector<Recipe> mathsRecipes() {
    std::vector<Recipe> recipes{
        {"Div", "2x3 | positive 2x3"},
        {"Div", "3x1 | positive 2x1x4"},
        {"Sum", "2x3 | 2x3 | 2x3"},
        {"Sum", "table 2x3 3 2x1"},
        {"Max", "2x3 | 3 | scalar"},
        {"Neg", "2x3"},
        {"Round", "2x3"},
        {"Exp", "2x3"},
        {"Reciprocal", "positive 2x3"},
        {"Log", "positive 2x3"},
        {"MatMul", "3x4 | 4x2"},
        {"MatMul", "2x3x4 | 4x5"},
        {"MatMul", "2x3x4 | 2x4x5"},
        {"MatMul", "2x1x3x4 | 3x4x2"},
        {"MatMul", "4 | 2x4x3"},
        {"MatMul", "3x4 | 4"},
        {"ReduceMean", "2x3x4x2 | =i64 [2, 3]"},
        {"ArgMax", "3x4"},
        {"ArgMin", "3x4", "axis=0"},
        {"Not", "bool 2x3"},
    };
    for (const char* op : {"Add", "Sub", "Mul", "Sum", "Max", "Min"})
        recipes.insert(recipes.end(),
                       {{op, "2x3 | 2x3"}, {op, "2x3 | 3"}, {op, "3x1 | 2x1x4"}, {op, "scalar | 2x2"}});
    for (const char* op : {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"})
        recipes.insert(recipes.end(), {{op, "2x3"}, {op, "2x3x4 | =i64 [0, -1]", "keepdims=0"}});
    for (const char* op : {"Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal"})
        recipes.push_back({op, "2x3 | 3"});
    for (const char* op : {"And", "Or", "Xor"})
        recipes.push_back({op, "bool 2x3 | bool 3"});
    return recipes;
}

std::vector<Recipe> routingRecipes() {
    return {
        {"Constant", ""},
        {"IsTraining", ""},
        {"Switch", "2x3 | =false"},
        {"Merge", "2x3"},
        {"Module", "2x3"},
        {"Loop", "=i64 3 | =true | 2x3"},
        {"Identity", "2x3"},
        {"Flatten", "2x3x2"},
        {"Reshape", "2x3x2 | =i64 [3, -1]"},
        {"Squeeze", "1x3x1"},
        {"Unsqueeze", "2x3 | =i64 [1, -1]"},
        {"Transpose", "2x3x4", "perm=1,2,0"},
        {"Gather", "2x4x3 | =i64 [[1, -1], [1, 0]]", "axis=1"},
        {"Cast", "2x3", "to=11"},
        {"Concat", "2x3 | 2x1 | 2x2"},
        {"Concat", "table 2x3 1x3", "axis=0"},
        {"SequenceConstruct", "2x3 | 4"},
        {"SequenceAt", "table 2x3 4 5 | =i64 -2"},
        {"SequenceInsert", "table 2x3 4 | 3 | =i64 -1"},
        {"SequenceErase", "table 2x3 4 5 | =i64 0"},
        {"SequenceEmpty", ""},
        {"SequenceLength", "table 2 3"},
        {"SplitToSequence", "3x4"},
        {"SplitToSequence", "3x5 | =i64 2", "axis=1"},
        {"ConcatFromSequence", "table 2x3 2x3", "axis=1"},
        {"StringConcat", "string 2x1 | string 3"},
        {"Substr", "string 3 | =i64 2 | =i64 3"},
        {"DecodeRaw", "string 2", "to=5"},
        {"ImageDecoder",
         R"(="GIF89a\x01\x00\x01\x00\x80\x00\x00\x01\x02\x03\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")"},
    };
}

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
        sources.push_back(spec.starts_with('=')
                              ? "_"
                              : addOperand(sketch, std::format("x{}", sources.size()), spec, floatType));
    sketch.add("it", recipe.op, join(sources, ","), recipe.attributes);
    for (int port = 0; port < std::ssize(specs); ++port) {
        if (specs[port].starts_with('='))
            sketch.bind("it", port, specs[port].substr(1));
    }
    sketch.output(sketch.graph.findNode("it")->outputCount() > 1 ? "it:0" : "it");
    disturbParameters(sketch.graph);
    return {std::format("{}({}) {}{}", recipe.op, recipe.inputs, recipe.attributes,
                        recipe.phase == Phase::Training ? " in training" : ""),
            sketch.graph, recipe.phase};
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
    for (const auto& recipes : {layerRecipes(), mathsRecipes(), routingRecipes()}) {
        for (const Recipe& recipe : recipes)
            all.push_back(cook(recipe, floatType));
    }
    return all;
}

std::vector<Source> differentiableSources(const Graph& graph) {
    std::vector<Source> sources;
    for (const Node* input : graph.nodesOf("Input")) {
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
