#include "tests/bench/large_graphs.h"

#include "engine/ir/parameters.h"
#include "engine/ops/builtin.h"

namespace ty::bench {
namespace {

constexpr std::size_t largeNodeCount = 10'000;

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

    bool isFull() const { return graph_.size() >= largeNodeCount; }

    Graph finish(Value result) {
        add("Output", {result});
        fitParameters(graph_, builtinOperators());
        return graph_;
    }

private:
    Graph graph_;
};

} // namespace

Graph deepGraph() {
    LargeGraphBuilder builder;
    Value last = builder.input();
    while (!builder.isFull())
        last = builder.block(last, last);
    return builder.finish(last);
}

Graph wideGraph() {
    LargeGraphBuilder builder;
    std::vector<Value> tops(50, builder.input());
    while (!builder.isFull()) {
        const std::vector<Value> above = tops;
        for (std::size_t tower = 0; tower < tops.size(); ++tower)
            tops[tower] = builder.block(above[tower], above[std::min(tower + 1, tops.size() - 1)]);
    }
    return builder.finish(builder.add("Sum", tops));
}

} // namespace ty::bench
