#include "tests/bench/large_graphs.h"

#include "engine/edit/parameters.h"
#include "engine/ops/builtin.h"

namespace ty::bench {
namespace {

class LargeGraphBuilder {
public:
    Value add(const std::string& op, const std::vector<Value>& sources, const Attributes& attributes = {}) {
        const NodeId id = addNode(graph_, builtinOperators().get(op), std::format("{}{}", op, graph_.size()));
        graph_.update(id, [&](Node& node) {
            for (int port = 0; port < std::ssize(sources); ++port)
                node.setInput(port, sources[port]);
            for (const auto& [name, value] : attributes)
                node.attributes.insert_or_assign(name, value);
        });
        return {id, 0};
    }

    Value input() { return add("Input", {}, {{"shape", Shape{1, 8, 8, 8}}}); }

    Value block(Value source, Value skip) {
        const Value filtered = add("Conv", {source}, {{"filters", std::int64_t{8}}});
        return add("Tanh", {add("Add", {add("BatchNormalization", {filtered}), skip})});
    }

    std::size_t size() const { return graph_.size(); }

    Graph finish(Value result) {
        add("Output", {result});
        fitParameters(graph_, builtinOperators());
        return graph_;
    }

private:
    Graph graph_;
};

} // namespace

Graph deepGraph(std::size_t nodes) {
    LargeGraphBuilder builder;
    Value last = builder.input();
    while (builder.size() < nodes)
        last = builder.block(last, last);
    return builder.finish(last);
}

Graph wideGraph(std::size_t nodes) {
    LargeGraphBuilder builder;
    std::vector<Value> tops(50, builder.input());
    while (builder.size() < nodes) {
        const std::vector<Value> above = tops;
        for (std::size_t tower = 0; tower < tops.size(); ++tower)
            tops[tower] = builder.block(above[tower], above[std::min(tower + 1, tops.size() - 1)]);
    }
    return builder.finish(builder.add("Sum", tops));
}

Graph manyBranches(std::size_t nodes) {
    LargeGraphBuilder builder;
    const Value data = builder.input();
    const Value index = builder.add("Input", {}, {{"shape", Shape{}}, {"type", "i64"}});
    std::vector<Value> branches;
    while (builder.size() < nodes) {
        const Value number =
            builder.add("Constant", {}, {{"value", Tensor::fromIntegers({std::ssize(branches)})}});
        const Value router = builder.add("Switch", {data, builder.add("Equal", {index, number})});
        branches.push_back(builder.add("Tanh", {{router.node, 1}}));
    }
    return builder.finish(builder.add("Merge", branches));
}

Graph chainOf(const std::string& op, std::size_t nodes, std::int64_t length) {
    LargeGraphBuilder builder;
    Value last = builder.add("Input", {}, {{"shape", Shape{length}}});
    while (builder.size() <= nodes)
        last = builder.add(op, {last});
    return builder.finish(last);
}

} // namespace ty::bench
