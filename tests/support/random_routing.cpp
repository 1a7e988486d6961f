#include "tests/support/random_routing.h"

#include "engine/core/text.h"
#include "tests/support/sketch.h"

namespace ty::test {
namespace {

/// Draws one of the twins. Both make the same draws, and weights are seeded by their nodes' names.
class RoutingDrawer {
public:
    RoutingDrawer(std::uint64_t seed, bool isDense) : random_(seed), isDense_(isDense) {}

    Graph draw() && {
        sketch_.input("x", "Nx3x4");
        std::vector<Visible> outer;
        Visible result{"x"};
        for (int block = 0, blocks = 1 + pick(2); block < blocks; ++block)
            result = route(layer(result, outer), outer, 0);
        const std::string squares = add("Mul", result.name + "," + result.name);
        return sketch_.output(result.name).output(add("ReduceSum", squares, "keepdims=0")).graph;
    }

private:
    struct Visible {
        std::string name;
        bool isOfTokens = false; ///< A Switch on tokens has taken its samples apart.
    };

    int pick(int count) { return static_cast<int>(random_.uniform(0, count)) % count; }

    std::string add(const std::string& op, const std::string& sources, const std::string& attributes = {}) {
        // Layers must have the same names in both twins, whatever else each has.
        std::string name =
            op == "MatMul" ? std::format("layer{}", layers_++) : std::format("node{}", others_++);
        sketch_.add(name, op, sources, attributes);
        return name;
    }

    std::string with(const std::string& op, const std::string& source, const std::string& literal,
                     const std::string& attributes = {}) {
        std::string name = add(op, source, attributes);
        sketch_.bind(name, 1, literal);
        return name;
    }

    Visible layer(const Visible& value, std::vector<Visible>& outer) {
        outer.push_back(value);
        const std::string& own = value.name;
        const std::string other = outer[pick(static_cast<int>(outer.size()))].name;
        std::string name;
        switch (pick(7)) {
        case 0: name = add("Add", own + "," + other); break;
        case 1: name = add("Mul", other + "," + add("Tanh", own)); break;
        case 2: name = add("MatMul", add("Concat", other + "," + own, "axis=-1"), "units=4"); break;
        case 3: name = with("Add", own, "[[1, 0, 0, 2], [0, -1, 0, 0], [0.5, 0, 1, 0]]"); break;
        case 4: name = add("Softmax", own); break;
        default: name = add("Tanh", add("MatMul", own, "units=4"));
        }
        return {name, value.isOfTokens};
    }

    Visible branch(Visible value, std::vector<Visible> outer, int depth) {
        for (int count = pick(3); count > 0; --count)
            value = layer(value, outer);
        return depth < 2 && pick(3) == 0 ? route(value, outer, depth + 1) : value;
    }

    /// A mask or a weight for each sample or token, shaped to multiply the data.
    std::string asFactor(const std::string& perRow, bool isOfTokens) {
        return with("Reshape", add("Cast", perRow, "to=1"), isOfTokens ? "i64 [0, 0, 1]" : "i64 [0, 1, 1]");
    }

    Visible route(const Visible& data, std::vector<Visible>& outer, int depth) {
        enum Kind : std::uint8_t { Truth, Index, Separate, Weighted };
        outer.push_back(data);
        const auto kind = static_cast<Kind>(pick(4));
        const int ports = kind == Truth ? 2 : 3;
        // A sample's predicate needs all its tokens, so it comes from outside any Switch on tokens.
        const Visible judged = pick(2) == 0 ? data : outer[pick(static_cast<int>(outer.size()))];
        const bool isOfTokens = pick(2) == 0 || judged.isOfTokens;
        std::string scores = add("MatMul", judged.name, std::format("units={}", ports));
        if (!isOfTokens)
            scores = with("ReduceMean", scores, "i64 [1]", "keepdims=0");
        const std::string top = kind == Weighted ? with("TopK", add("Softmax", scores), "i64 [2]") : "";
        const std::string index =
            kind == Weighted ? top + ":1" : add("ArgMax", scores, "axis=-1; keepdims=0");
        const auto takes = [&](int port) { return with("Equal", index, std::format("i64 {}", port)); };

        std::string chooser;
        if (!isDense_ && kind != Separate)
            chooser = add(
                "Switch",
                std::format("{},{},{}", data.name, kind == Truth ? takes(1) : index, top.empty() ? "_" : top),
                kind == Truth ? "" : "ports=3");
        Texts results;
        for (int port = 0; port < ports; ++port) {
            const std::string rows = isDense_           ? data.name
                                     : kind == Separate ? add("Switch", data.name + "," + takes(port)) + ":1"
                                                        : std::format("{}:{}", chooser, port);
            std::string result = branch({rows, data.isOfTokens || isOfTokens}, outer, depth).name;
            if (isDense_) {
                std::string share = takes(port);
                if (kind == Weighted)
                    share =
                        with("ReduceSum", add("Mul", std::format("{},{}", add("Cast", share, "to=1"), top)),
                             "i64 [-1]", "keepdims=0");
                result = add("Mul", std::format("{},{}", result, asFactor(share, isOfTokens)));
            }
            results.push_back(result);
        }
        return {add(isDense_ ? "Sum" : "Merge", join(results, ",")), data.isOfTokens};
    }

    Random random_;
    bool isDense_;
    Sketch sketch_;
    int layers_ = 0;
    int others_ = 0;
};

} // namespace

RoutedTwins randomRouting(std::uint64_t seed) {
    return {RoutingDrawer(seed, false).draw(), RoutingDrawer(seed, true).draw()};
}

Tensor randomTokens(std::int64_t samples, std::uint64_t seed) {
    Random random(seed);
    return Tensor::generate(ElementType::F32, {samples, 3, 4},
                            [&](std::int64_t) { return random.uniform(-2, 2); });
}

} // namespace ty::test
