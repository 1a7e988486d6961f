#include "tests/support/transformers.h"

#include <format>

namespace ty::test {
namespace {

class TransformerWriter {
public:
    TransformerWriter(TransformerKind kind, int layers) : kind_(kind) {
        sketch.input("ids", "1x4", "i64").input("mask", hasCache() ? "4x7" : "4x4");
        mask_ = node("Neg", {node("Abs", {"mask"})});
        if (hasCache()) {
            sketch.input("angles", "4x4");
            cosine_ = node("Cos", {"angles"});
            sine_ = node("Sin", {"angles"});
        }
        std::string x = node("Embedding", {"ids"}, "units=8");
        for (int index = 0; index < layers; ++index)
            x = layer(x, index);
        sketch.add("logits", "Output", linear(kind == TransformerKind::Bert ? x : norm(x), 5));
    }

    Sketch sketch;

private:
    bool hasCache() const { return kind_ == TransformerKind::Llama; }

    /// A source that starts with = is a literal.
    std::string node(const std::string& op, const Texts& sources, const std::string& attributes = {}) {
        std::string name = std::format("n{}", sketch.graph.size());
        sketch.add(
            name, op,
            join(sources, ",", [](const std::string& source) { return source[0] == '=' ? "_" : source; }),
            attributes);
        for (int port = 0; port < std::ssize(sources); ++port) {
            if (sources[port][0] == '=')
                sketch.bind(name, port, sources[port].substr(1));
        }
        return name;
    }

    std::string linear(const std::string& x, int units) {
        return node("MatMul", {x, "_"}, std::format("units={}", units));
    }
    std::string meanOf(const std::string& x) { return node("ReduceMean", {x, "=i64 [-1]"}, "keepdims=1"); }

    std::string norm(const std::string& x) {
        const std::string centred = hasCache() ? node("Cast", {x}, "to=1") : node("Sub", {x, meanOf(x)});
        const std::string root =
            node("Sqrt", {node("Add", {meanOf(node("Pow", {centred, "=2"})), "=0.00001"})});
        const std::string normal = node("Cast", {node("Div", {centred, root})}, "to=1");
        return node("Mul", {normal, "=[1, 2, 1, 2, 1, 2, 1, 2]"});
    }

    std::string headsOf(const std::string& x) {
        return node("Transpose", {node("Reshape", {linear(x, 8), "=i64 [1, 4, 2, 4]"})}, "perm=0,2,1,3");
    }

    std::string rotated(const std::string& x) {
        if (!hasCache())
            return x;
        const std::string first = node("Slice", {x, "=i64 [0]", "=i64 [2]", "=i64 [3]"});
        const std::string second = node("Slice", {x, "=i64 [2]", "=i64 [4]", "=i64 [3]"});
        const std::string turned = node("Concat", {node("Neg", {second}), first}, "axis=3");
        return node("Add", {node("Mul", {x, cosine_}), node("Mul", {turned, sine_})});
    }

    std::string cached(const std::string& x, const std::string& name) {
        if (!hasCache())
            return x;
        sketch.input("past." + name, "1x2x3x4");
        std::string all = node("Concat", {"past." + name, x}, "axis=2");
        sketch.add("present." + name, "Output", all);
        return all;
    }

    std::string attention(const std::string& x, int index) {
        const std::string queries = rotated(headsOf(x));
        const std::string keys = cached(rotated(headsOf(x)), std::format("{}.key", index));
        const std::string values = cached(headsOf(x), std::format("{}.value", index));
        const std::string scores = node("MatMul", {queries, node("Transpose", {keys}, "perm=0,1,3,2")});
        const std::string weights = node("Softmax", {node("Add", {scores, mask_})}, "axis=-1");
        const std::string safe = node("Where", {node("IsNaN", {weights}), "=0", weights});
        const std::string mixed = node("Transpose", {node("MatMul", {safe, values})}, "perm=0,2,1,3");
        return linear(node("Reshape", {mixed, "=i64 [1, 4, 8]"}), 8);
    }

    std::string feedForward(const std::string& x) {
        const std::string wide = linear(x, 16);
        if (hasCache())
            return linear(node("Mul", {node("Mul", {wide, node("Sigmoid", {wide})}), linear(x, 16)}), 8);
        const std::string gate = node("Add", {node("Erf", {node("Div", {wide, "=1.41421356"})}), "=1"});
        return linear(node("Mul", {node("Mul", {wide, gate}), "=0.5"}), 8);
    }

    std::string layer(const std::string& x, int index) {
        if (kind_ == TransformerKind::Bert) {
            const std::string middle = norm(node("Add", {attention(x, index), x}));
            return norm(node("Add", {feedForward(middle), middle}));
        }
        const std::string normal = norm(x);
        if (kind_ == TransformerKind::Parallel)
            return node("Add", {node("Add", {attention(normal, index), feedForward(normal)}), x});
        const std::string middle = node("Add", {x, attention(normal, index)});
        return node("Add", {middle, feedForward(norm(middle))});
    }

    TransformerKind kind_;
    std::string mask_;
    std::string cosine_;
    std::string sine_;
};

} // namespace

Sketch smallTransformer(TransformerKind kind, int layers) { return TransformerWriter(kind, layers).sketch; }

} // namespace ty::test
