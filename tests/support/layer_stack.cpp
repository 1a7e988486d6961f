#include "tests/support/layer_stack.h"

#include "engine/ops/builtin.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty::test {

Extents LayerStack::extentsOf(const std::string& name) const {
    const Analysis analysis = analyze(sketch_.graph, builtinOperators());
    const ValueFacts* facts = analysis.factsOf({sketch_.id(name), 0});
    if (!facts)
        fail("{}", sketch_.problems());
    return toExtents(facts->type.shape);
}

std::string LayerStack::input(const Extents& extents) {
    sketch_.input("x", toString(extents));
    return "x";
}

std::string LayerStack::openInput() {
    sketch_.input("open", "N");
    return "open";
}

std::string LayerStack::add(const std::string& op, const std::string& sources,
                            const std::string& attributes) {
    std::string name = std::format("{}{}", op, sketch_.graph.size());
    sketch_.add(name, op, sources, attributes);
    return name;
}

std::string LayerStack::with(const std::string& op, const std::string& source,
                             const std::vector<Integers>& settings) {
    std::string name = add(op, source);
    for (int port = 0; const Integers& values : settings)
        sketch_.bind(name, ++port, std::format("i64 [{}]", formatAttribute(values)));
    return name;
}

std::string LayerStack::withOperand(const std::string& op, const std::string& source, const Extents& extents,
                                    double low, double high) {
    std::string name = add(op, source);
    sketch_.graph.update(sketch_.id(name), [](Node& node) { node.sizesParameters = false; });
    bindDrawn(name, 1, extents, low, high);
    return name;
}

void LayerStack::bindDrawn(const std::string& name, int port, const Extents& extents, double low,
                           double high) {
    const auto draw = [&](std::int64_t) { return random_.uniform(low, high); };
    sketch_.graph.bind({sketch_.id(name), port}, name, {Tensor::generate(ElementType::F32, extents, draw)});
}

std::string LayerStack::linear(const std::string& source, std::int64_t units) {
    const std::int64_t depth = extentsOf(source).back();
    // With larger weights, rounding alone would tip a Softmax.
    const double bound = 1 / std::sqrt(depth);
    const std::string product = withOperand("MatMul", source, {depth, units}, -bound, bound);
    return tosses() ? withOperand("Add", product, {units}) : product;
}

std::string LayerStack::withTail(std::string source, std::int64_t channelAxis) {
    const Extents extents = extentsOf(source);
    Extents channels(extents.size() - channelAxis, 1);
    channels[0] = extents[channelAxis];
    for (std::int64_t left = upTo(4) - 1; left > 0; --left) {
        if (tosses()) {
            const auto op = pick<std::string>({"Add", "Add", "Sub", "Mul", "Div", "Max", "PRelu"});
            source = withOperand(op, source, pick<Extents>({{}, channels, extents, {extents.back()}}));
        } else {
            source = add(pick<std::string>({"Relu", "Relu", "LeakyRelu", "HardSigmoid", "HardSwish",
                                            "Sigmoid", "Tanh", "Gelu", "Abs", "Neg", "Elu"}),
                         source);
        }
    }
    return source;
}

std::string LayerStack::convolution(const std::string& source, std::int64_t filters, std::int64_t groups,
                                    const std::string& window) {
    return add("Conv", source,
               std::format("filters={}; group={}; bias={}; {}", filters, groups, upTo(2) - 1, window));
}

std::string LayerStack::windowOn(const std::string& source, std::int64_t side, std::int64_t stride) {
    const Extents extents = extentsOf(source);
    const std::string shape = std::format("kernel_shape={0},{0}; strides={1},{1}", side, stride);
    const Integers pads{upTo(side) - 1, upTo(side) - 1, upTo(side) - 1, upTo(side) - 1};
    return std::min(extents[2], extents[3]) < side || tosses()
               ? shape
               : std::format("{}; auto_pad=NOTSET; pads={}", shape, formatAttribute(pads));
}

std::string LayerStack::depthwise(const std::string& source) {
    const std::int64_t channels = extentsOf(source)[1];
    const std::int64_t side = pick<std::int64_t>({3, 3, 5, 7});
    return convolution(source, channels, channels, windowOn(source, side, upTo(2)));
}

std::string LayerStack::anyWindowOn(const std::string& source, std::int64_t mostDilation, bool isTransposed) {
    const Extents extents = extentsOf(source);
    const std::size_t axes = extents.size() - 2;
    Integers kernel;
    Integers strides;
    Integers dilations;
    Integers extras;
    Integers pads(2 * axes);
    for (std::size_t axis = 0; axis < axes; ++axis) {
        kernel.push_back(upTo(axes == 1 ? 8 : 4));
        strides.push_back(upTo(axes == 1 ? 5 : 3));
        dilations.push_back(upTo(mostDilation));
        extras.push_back(upTo(strides.back()) - 1);
        const std::int64_t gaps = (kernel.back() - 1) * dilations.back();
        pads[axis] = upTo(gaps + 1) - 1;
        pads[axes + axis] = isTransposed
                                ? upTo(gaps - pads[axis] + 1) - 1
                                : std::max(upTo(gaps + 1), gaps + 2 - extents[axis + 2] - pads[axis]) - 1;
    }
    return std::format("auto_pad=NOTSET; kernel_shape={}; strides={}; dilations={}; pads={}{}",
                       formatAttribute(kernel), formatAttribute(strides), formatAttribute(dilations),
                       formatAttribute(pads),
                       isTransposed ? "; output_padding=" + formatAttribute(extras) : "");
}

std::string LayerStack::anyFiltersOn(const std::string& source) {
    const std::int64_t channels = extentsOf(source)[1];
    const bool isDepthwise = upTo(4) == 1;
    const std::int64_t groups = isDepthwise ? channels : std::gcd(channels, pick<std::int64_t>({1, 1, 2}));
    const std::int64_t filters = isDepthwise ? 1 : pick<std::int64_t>({1, 8, 16, 37, 70});
    return std::format("filters={}; group={}; bias={}; ", groups * filters, groups, upTo(2) - 1);
}

std::string LayerStack::dilated(const std::string& source) {
    const std::string filters = anyFiltersOn(source);
    return add("Conv", source, filters + anyWindowOn(source, 3));
}

std::string LayerStack::transposed(const std::string& source) {
    const std::string filters = anyFiltersOn(source);
    return add("ConvTranspose", source, filters + anyWindowOn(source, 3, true));
}

std::string LayerStack::pooled(const std::string& source) {
    const std::int64_t choice = upTo(7);
    if (choice == 7)
        return add("GlobalMaxPool", source);
    const std::string window = anyWindowOn(source, 1) + std::format("; ceil_mode={}", choice % 2);
    return choice <= 2
               ? add("MaxPool", source, window)
               : add("AveragePool", source, std::format("{}; count_include_pad={}", window, choice / 5));
}

std::string LayerStack::resampled(const std::string& source) {
    if (tosses()) {
        std::string padded = with("Pad", source, {{upTo(3) - 1, upTo(3) - 1, 0, upTo(2)}});
        sketch_.bind(padded, 2, "0.25")
            .set(padded, "mode=" + pick<std::string>({"constant", "reflect", "edge"}));
        return padded;
    }
    std::string resized = add("Resize", source, "mode=" + pick<std::string>({"nearest", "linear", "cubic"}));
    sketch_.bind(resized, 2, pick<std::string>({"[2, 1]", "[1.3, 1.5]"}));
    return resized;
}

std::string LayerStack::shuffled(const std::string& source) {
    const std::string fine =
        add("DepthToSpace", source, "blocksize=2; mode=" + pick<std::string>({"DCR", "CRD"}));
    return add("SpaceToDepth", add("Neg", fine), "blocksize=2");
}

std::string LayerStack::anyConvolution(const std::string& source) {
    const std::int64_t channels = extentsOf(source)[1];
    const std::int64_t filters = pick<std::int64_t>({8, 24, 37, 64, 72, 136});
    if (channels <= 4) {
        const std::int64_t side = upTo(7);
        return convolution(source, filters, 1, windowOn(source, side, upTo(3)));
    }
    switch (upTo(11)) {
    case 1: return convolution(source, filters, 1, windowOn(source, 1, upTo(2)));
    case 2: return depthwise(source);
    case 3: return depthwise(withTail(convolution(source, filters, 1, "kernel_shape=1,1"), 1));
    case 4: return convolution(source, channels, std::gcd(channels, 8), windowOn(source, 3, upTo(2)));
    case 5: return add("Mul", source + "," + add("Sigmoid", add("GlobalAveragePool", source)));
    case 6:
        return add("GroupNormalization", source,
                   std::format("num_groups={}; epsilon=0.1", std::gcd(channels, 4)));
    case 7: return resampled(source);
    case 8:
        return add("Concat", source + "," + convolution(source, filters, 1, "kernel_shape=1,1"), "axis=1");
    case 9: return shuffled(convolution(source, 72, 1, "kernel_shape=1,1"));
    default: return convolution(source, filters, 1, windowOn(source, 3, 1));
    }
}

std::string LayerStack::anyView(const std::string& source) {
    Extents extents = extentsOf(source);
    const std::int64_t axis = upTo(std::ssize(extents)) - 1;
    const std::int64_t length = extents[axis];
    const std::int64_t choice = upTo(6);
    if (choice == 5)
        return add("Concat", with("Slice", source, {{0}, {1}, {axis}, {1}}) + "," + source,
                   std::format("axis={}", axis));
    if (choice == 1) {
        const std::int64_t first = upTo(length) - 1;
        const std::int64_t step = pick<std::int64_t>({1, 1, 2, -1});
        return with("Slice", source, {{first}, {step > 0 ? length : -length - 1}, {axis}, {step}});
    }
    if (choice == 2 && length % 2 == 0) {
        const std::string halves = add("Split", source, std::format("axis={}; num_outputs=2", axis));
        return add("Sub", std::format("{0}:1, {0}", halves));
    }
    if (choice == 3 && length % 2 == 0) {
        extents[axis] /= 2;
        extents.insert(extents.begin() + axis, 2);
        return with("Reshape", source, {extents});
    }
    if (choice == 4 && axis > 0) {
        extents[axis - 1] *= length;
        extents.erase(extents.begin() + axis);
        return with("Reshape", source, {extents});
    }
    Integers order(extents.size());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[axis], order[upTo(std::ssize(order)) - 1]);
    return add("Transpose", source, "perm=" + formatAttribute(order));
}

Graph LayerStack::finish(const Texts& outputs) {
    for (const std::string& output : outputs)
        sketch_.output(output);
    disturbVectors(sketch_.graph, random_);
    return std::move(sketch_.graph);
}

} // namespace ty::test
