#include "tests/support/random_layers.h"

#include "engine/core/random.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty::test {
namespace {

/// Each function adds nodes after `source`, and returns the name of the last.
class LayerStack {
public:
    explicit LayerStack(std::uint64_t seed) : random_(seed) {}

    Graph convolutions() && {
        std::string last =
            input({upTo(2), pick<std::int64_t>({1, 3, 4, 19, 48}), 4 + upTo(22), 4 + upTo(26)});
        for (int layer = 0; layer < 3; ++layer)
            last = withTail(anyConvolution(last), 1);
        return finish({last, add("GlobalAveragePool", last)});
    }

    Graph windows() && {
        Extents extents{upTo(2), pick<std::int64_t>({1, 6, 16, 41, 72, 200})};
        if (tosses())
            extents.push_back(upTo(extents[1] > 100 ? 40 : 330));
        else
            extents.insert(extents.end(), {upTo(9), upTo(13)});
        std::string last = input(extents);
        if (upTo(4) == 1) // A part of the channels is read in place.
            last = with("Slice", convolution(last, 48, 1, anyWindowOn(last, 1)), {{3}, {43}, {1}, {1}});
        const std::string layer = withTail(tosses() ? dilated(last) : transposed(last), 1);
        return finish({layer, pooled(layer), openInput()});
    }

    Graph lines() && {
        const std::int64_t taps = pick<std::int64_t>({3, 4, 5, 7, 11});
        const std::int64_t dilation = pick<std::int64_t>({1, 1, 2, 5});
        const std::int64_t reach = (taps - 1) * dilation;
        const Integers pads{upTo(reach + 1) - 1, upTo(reach + 1) - 1};
        Extents extents{upTo(2), pick<std::int64_t>({32, 37, 48}),
                        reach + (upTo(8) == 1 ? 3300 : 100 + upTo(200))};
        std::string window = std::format("kernel_shape={}; strides=1; dilations={}; pads={}", taps, dilation,
                                         formatAttribute(pads));
        if (tosses()) {
            extents.back() = reach + 12 + upTo(9);
            const bool isDown = tosses();
            extents.insert(extents.begin() + (isDown ? 3 : 2), 6 + upTo(4));
            window = isDown ? std::format("kernel_shape={},1; dilations={},1; pads={},0,{},0", taps, dilation,
                                          pads[0], pads[1])
                            : std::format("kernel_shape=1,{}; dilations=1,{}; pads=0,{},0,{}", taps, dilation,
                                          pads[0], pads[1]);
        }
        return finish({withTail(
            convolution(input(extents), pick<std::int64_t>({32, 41, 70}), 1, "auto_pad=NOTSET; " + window),
            1)});
    }

    Graph blocks() && {
        std::string last = input({upTo(2), pick<std::int64_t>({16, 48, 80}), 2 + upTo(14), 2 + upTo(17)});
        const std::int64_t channels = tosses() ? extentsOf(last)[1] : pick<std::int64_t>({32, 144});
        if (channels != extentsOf(last)[1])
            last = withTail(convolution(last, channels, 1, "kernel_shape=1,1"), 1);
        last = convolution(last, channels, channels / pick<std::int64_t>({2, 4, 8, 16}),
                           windowOn(last, 3, upTo(2)));
        Texts features{withTail(last, 1)};
        for (std::int64_t layers = upTo(3); layers > 0; --layers) {
            const std::string normal =
                add("Relu", add("BatchNormalization", add("Concat", join(features, ","), "axis=1")));
            features.push_back(
                upTo(4) == 1 ? add("MaxPool", normal, "kernel_shape=3,3; strides=1,1; pads=1,1,1,1")
                             : convolution(normal, pick<std::int64_t>({1, 12, 32}), 1,
                                           pick<std::string>({"kernel_shape=1,1", "kernel_shape=3,3"})));
        }
        // Parts may come in any order and twice, and others may read them.
        if (tosses())
            features.insert(features.begin() + upTo(std::ssize(features)) - 1, pick(features));
        const std::string all = add("Concat", join(features, ","), "axis=1");
        return finish({all, upTo(4) == 1
                                ? pick(features)
                                : add("GlobalAveragePool", all, std::format("divide={}", upTo(2) - 1))});
    }

    Graph reductions() && {
        std::string last =
            input({upTo(3), pick<std::int64_t>({1, 5, 70}), upTo(19), pick<std::int64_t>({1, 6, 33, 290})});
        if (tosses())
            last = convolution(last, pick<std::int64_t>({7, 66}), 1, "kernel_shape=1,1");
        const Extents extents = extentsOf(last);
        last = withTail(last, upTo(4) - 1);
        if (tosses()) {
            sketch_.input("masking",
                          toString(pick<Extents>({extents, {extents[3]}, {extents[0], 1, extents[2], 1}})));
            const int fillPort = static_cast<int>(upTo(2));
            const std::string filled = add("Where", withOperand("Greater", "masking", {}, 0, 0.5));
            sketch_.wire(filled, 3 - fillPort, last).bind(filled, fillPort, "0.75");
            last = filled;
        }
        // Terms of one sign cannot cancel, which would magnify the relative error.
        last = add("Log", withOperand("Add", add("Abs", last), {}, 2, 3));
        const std::string total =
            with(pick<std::string>({"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"}), last,
                 {pick<Integers>({{3}, {2, 3}, {1}, {2}, {0}, {0, 2, 3}, {1, 3}, {0, 1, 2, 3}})});
        sketch_.set(total, std::format("keepdims={}", upTo(2) - 1));
        return finish({total});
    }

    Graph feedForward() && {
        const std::int64_t hidden = 850 + upTo(60);
        const std::int64_t features = 3 + upTo(14);
        if (tosses())
            return finish({withTail(
                linear(withTail(linear(input({2, 230 + upTo(20), features}), hidden), 2), 3 + upTo(9)), 2)});
        const std::string wide =
            withTail(convolution(input({1, features, 21, 22 + upTo(4)}), hidden, 1, "kernel_shape=1,1"), 1);
        return finish({withTail(convolution(wide, 3 + upTo(9), 1, "kernel_shape=1,1"), 1)});
    }

    Graph trainedLayers() && {
        std::string last = input({1 + upTo(2), pick<std::int64_t>({24, 37, 72}), 8 + upTo(9), 8 + upTo(9)});
        last = add("Tanh", convolution(last, pick<std::int64_t>({32, 45, 130}), 1, windowOn(last, 3, 1)));
        if (tosses())
            last = add("MaxPool", last, anyWindowOn(last, 1));
        const std::string turned = add("Transpose", last, "perm=0,2,3,1");
        const std::string normal = add(pick<std::string>({"LayerNormalization", "RMSNormalization"}), turned);
        const std::string back =
            add("Transpose", withOperand("Add", normal, {extentsOf(normal).back()}), "perm=0,3,1,2");
        const std::string weighted = withOperand("Mul", back, extentsOf(back), -1, 1);
        const std::string total =
            tosses() ? add("GlobalAveragePool", weighted)
                     : with(pick<std::string>({"ReduceSum", "ReduceMean"}), weighted, {{upTo(3)}});
        return finish({withOperand("Mul", total, extentsOf(total))});
    }

    Graph oddGroups() && {
        const std::int64_t groups = 1 + upTo(3);
        Extents extents{upTo(3), groups * pick<std::int64_t>({1, 3, 5}), 3 + upTo(20)};
        if (tosses())
            extents.push_back(3 + upTo(9));
        const std::string x = input(extents);
        const std::string layer =
            convolution(x, groups * pick<std::int64_t>({2, 7, 67}), groups, anyWindowOn(x, 3));
        return finish({withOperand("Mul", layer, extentsOf(layer))});
    }

    Graph products() && {
        const std::int64_t rows = pick<std::int64_t>({1, 7, 97, 110});
        const std::int64_t depth = pick<std::int64_t>({1, 9, 40, 790});
        const std::int64_t columns = pick<std::int64_t>({1, 5, 64, 83});
        const auto operand = [&](const std::string& name, Extents extents, std::int64_t height,
                                 std::int64_t width) {
            const bool isTransposed = tosses();
            extents.insert(extents.end(), {isTransposed ? width : height, isTransposed ? height : width});
            sketch_.input(name, toString(extents));
            Integers order(extents.size());
            std::iota(order.begin(), order.end(), 0);
            std::swap(order.back(), order[order.size() - 2]);
            return isTransposed ? add("Transpose", name, "perm=" + formatAttribute(order)) : name;
        };
        const std::string left = operand("a", pick<Extents>({{}, {3}, {2, 1}, {2, 3}}), rows, depth);
        const std::string right = operand("b", pick<Extents>({{}, {3}, {2, 1}}), depth, columns);
        const std::string product = add("MatMul", left + "," + right);
        // With larger scores, rounding alone would tip a Softmax.
        const double scale = 1 / std::sqrt(depth);
        const std::string last =
            withTail(withOperand("Mul", product, {}, scale / 2, scale), std::ssize(extentsOf(product)) - 1);
        // Terms of one sign cannot cancel, which would magnify the relative error.
        const std::string total = with(pick<std::string>({"ReduceSum", "ReduceMean"}), add("Abs", last),
                                       {pick<Integers>({{-1}, {-2, -1}, {-2}, {0}})});
        return finish({last, add("Softmax", last, "axis=-1"), total, openInput()});
    }

    Graph encoder() && {
        const std::int64_t batch = upTo(2);
        const std::int64_t tokens = pick<std::int64_t>({1, 7, 30, 70});
        const std::int64_t heads = upTo(3);
        const std::int64_t width = pick<std::int64_t>({5, 16, 72});
        const std::string x = input({batch, tokens, pick<std::int64_t>({9, 32, 32, 790})});
        const std::string normal = add(pick<std::string>({"LayerNormalization", "RMSNormalization"}), x);
        const auto project = [&](const std::string& order) {
            const std::string split =
                with("Reshape", linear(normal, heads * width), {{batch, tokens, heads, width}});
            return add("Transpose", split, "perm=" + order);
        };
        const std::array parts{project("0,2,1,3"), project("0,2,3,1"), project("0,2,1,3")};
        std::string scores = add("MatMul", parts[0] + "," + parts[1]);
        if (tosses())
            scores = withOperand("Div", scores, {});
        if (tosses())
            scores =
                withOperand("Add", scores, pick<Extents>({{batch, 1, 1, tokens}, {heads, tokens, tokens}}));
        const std::string mixed = add("MatMul", add("Softmax", scores, "axis=-1") + "," + parts[2]);
        const std::string joined =
            with("Reshape", add("Transpose", mixed, "perm=0,2,1,3"), {{batch, tokens, -1}});
        return finish({withTail(linear(joined, pick<std::int64_t>({3, 17, 64, 150})), 2)});
    }

    Graph recurrence() && {
        constexpr int biasPort = 3;
        constexpr int firstStatePort = 5;
        const Extents extents{upTo(9), upTo(8), upTo(20)};
        const std::int64_t units = upTo(40);
        const auto direction = pick<std::string>({"forward", "reverse", "bidirectional"});
        const bool isLstm = tosses();
        const bool isBatchFirst = tosses();
        const std::string layer =
            add(isLstm ? "LSTM" : "GRU", input(extents),
                std::format("hidden_size={}; direction={}; layout={}{}", units, direction, int{isBatchFirst},
                            isLstm ? "" : "; linear_before_reset=1"));
        const std::int64_t directions = direction == "bidirectional" ? 2 : 1;
        bindDrawn(layer, biasPort, {directions, units * (isLstm ? 8 : 6)}, -1, 1);
        Texts outputs{layer};
        for (int state = 0; state < (isLstm ? 2 : 1); ++state) {
            if (tosses())
                bindDrawn(layer, firstStatePort + state,
                          isBatchFirst ? Extents{extents[0], directions, units}
                                       : Extents{directions, extents[1], units},
                          -1, 1);
            if (tosses())
                outputs.push_back(std::format("{}:{}", layer, state + 1));
        }
        return finish(outputs);
    }

    Graph views() && {
        std::string last = input({upTo(3), 2 + upTo(20), 2 * upTo(9), 2 * upTo(12)});
        if (tosses())
            last = convolution(last, 2 * upTo(12), 1, "kernel_shape=1,1");
        const std::string first = last;
        for (int count = 0; count < 4; ++count) {
            last = anyView(last);
            if (upTo(3) == 1)
                last = withTail(last, upTo(std::ssize(extentsOf(last))) - 1);
        }
        return finish({last, first});
    }

private:
    std::int64_t upTo(std::int64_t most) { return random_.integer(1, most); }
    bool tosses() { return upTo(2) == 1; }

    template <class T>
    T pick(const std::vector<T>& choices) {
        return choices[upTo(std::ssize(choices)) - 1];
    }

    Extents extentsOf(const std::string& name) const {
        const Analysis analysis = analyze(sketch_.graph, builtinOperators());
        const ValueFacts* facts = analysis.factsOf({sketch_.id(name), 0});
        if (!facts)
            fail("{}", sketch_.problems());
        return toExtents(facts->type.shape);
    }

    std::string input(const Extents& extents) {
        sketch_.input("x", toString(extents));
        return "x";
    }

    /// One size that stays open is enough for the native kernels to take every case that they can.
    std::string openInput() {
        sketch_.input("open", "N");
        return "open";
    }

    std::string add(const std::string& op, const std::string& sources, const std::string& attributes = {}) {
        std::string name = std::format("{}{}", op, sketch_.graph.size());
        sketch_.add(name, op, sources, attributes);
        return name;
    }

    /// With lists of integers on the ports after the first.
    std::string with(const std::string& op, const std::string& source,
                     const std::vector<Integers>& settings) {
        std::string name = add(op, source);
        for (int port = 0; const Integers& values : settings)
            sketch_.bind(name, ++port, std::format("i64 [{}]", formatAttribute(values)));
        return name;
    }

    std::string withOperand(const std::string& op, const std::string& source, const Extents& extents,
                            double low = 0.5, double high = 1.5) {
        std::string name = add(op, source);
        sketch_.graph.update(sketch_.id(name), [](Node& node) { node.sizesParameters = false; });
        bindDrawn(name, 1, extents, low, high);
        return name;
    }

    void bindDrawn(const std::string& name, int port, const Extents& extents, double low, double high) {
        const auto draw = [&](std::int64_t) { return random_.uniform(low, high); };
        sketch_.graph.bind({sketch_.id(name), port}, name,
                           {Tensor::generate(ElementType::F32, extents, draw)});
    }

    std::string linear(const std::string& source, std::int64_t units) {
        const std::int64_t depth = extentsOf(source).back();
        // With larger weights, rounding alone would tip a Softmax.
        const double bound = 1 / std::sqrt(depth);
        const std::string product = withOperand("MatMul", source, {depth, units}, -bound, bound);
        return tosses() ? withOperand("Add", product, {units}) : product;
    }

    std::string withTail(std::string source, std::int64_t channelAxis) {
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

    std::string convolution(const std::string& source, std::int64_t filters, std::int64_t groups,
                            const std::string& window) {
        return add("Conv", source,
                   std::format("filters={}; group={}; bias={}; {}", filters, groups, upTo(2) - 1, window));
    }

    /// Square, and padded unevenly where the picture is large enough.
    std::string windowOn(const std::string& source, std::int64_t side, std::int64_t stride) {
        const Extents extents = extentsOf(source);
        const std::string shape = std::format("kernel_shape={0},{0}; strides={1},{1}", side, stride);
        const Integers pads{upTo(side) - 1, upTo(side) - 1, upTo(side) - 1, upTo(side) - 1};
        return std::min(extents[2], extents[3]) < side || tosses()
                   ? shape
                   : std::format("{}; auto_pad=NOTSET; pads={}", shape, formatAttribute(pads));
    }

    std::string depthwise(const std::string& source) {
        const std::int64_t channels = extentsOf(source)[1];
        const std::int64_t side = pick<std::int64_t>({3, 3, 5, 7});
        return convolution(source, channels, channels, windowOn(source, side, upTo(2)));
    }

    /// Its padding always leaves a result, in whichever direction the window is used.
    std::string anyWindowOn(const std::string& source, std::int64_t mostDilation, bool isTransposed = false) {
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

    std::string anyFiltersOn(const std::string& source) {
        const std::int64_t channels = extentsOf(source)[1];
        const bool isDepthwise = upTo(4) == 1;
        const std::int64_t groups =
            isDepthwise ? channels : std::gcd(channels, pick<std::int64_t>({1, 1, 2}));
        const std::int64_t filters = isDepthwise ? 1 : pick<std::int64_t>({1, 8, 16, 37, 70});
        return std::format("filters={}; group={}; bias={}; ", groups * filters, groups, upTo(2) - 1);
    }

    std::string dilated(const std::string& source) {
        const std::string filters = anyFiltersOn(source);
        return add("Conv", source, filters + anyWindowOn(source, 3));
    }

    std::string transposed(const std::string& source) {
        const std::string filters = anyFiltersOn(source);
        return add("ConvTranspose", source, filters + anyWindowOn(source, 3, true));
    }

    std::string pooled(const std::string& source) {
        const std::int64_t choice = upTo(7);
        if (choice == 7)
            return add("GlobalMaxPool", source);
        const std::string window = anyWindowOn(source, 1) + std::format("; ceil_mode={}", choice % 2);
        return choice <= 2
                   ? add("MaxPool", source, window)
                   : add("AveragePool", source, std::format("{}; count_include_pad={}", window, choice / 5));
    }

    std::string resampled(const std::string& source) {
        if (tosses()) {
            std::string padded = with("Pad", source, {{upTo(3) - 1, upTo(3) - 1, 0, upTo(2)}});
            sketch_.bind(padded, 2, "0.25")
                .set(padded, "mode=" + pick<std::string>({"constant", "reflect", "edge"}));
            return padded;
        }
        std::string resized =
            add("Resize", source, "mode=" + pick<std::string>({"nearest", "linear", "cubic"}));
        sketch_.bind(resized, 2, pick<std::string>({"[2, 1]", "[1.3, 1.5]"}));
        return resized;
    }

    std::string shuffled(const std::string& source) {
        const std::string fine =
            add("DepthToSpace", source, "blocksize=2; mode=" + pick<std::string>({"DCR", "CRD"}));
        return add("SpaceToDepth", add("Neg", fine), "blocksize=2");
    }

    std::string anyConvolution(const std::string& source) {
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
            return add("Concat", source + "," + convolution(source, filters, 1, "kernel_shape=1,1"),
                       "axis=1");
        case 9: return shuffled(convolution(source, 72, 1, "kernel_shape=1,1"));
        default: return convolution(source, filters, 1, windowOn(source, 3, 1));
        }
    }

    std::string anyView(const std::string& source) {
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

    Graph finish(const Texts& outputs) {
        for (const std::string& output : outputs)
            sketch_.output(output);
        disturbVectors(sketch_.graph, random_);
        return std::move(sketch_.graph);
    }

    Random random_;
    Sketch sketch_;
};

} // namespace

Graph randomConvolutions(std::uint64_t seed) { return LayerStack(seed).convolutions(); }
Graph randomWindows(std::uint64_t seed) { return LayerStack(seed).windows(); }
Graph randomLines(std::uint64_t seed) { return LayerStack(seed).lines(); }
Graph randomBlocks(std::uint64_t seed) { return LayerStack(seed).blocks(); }
Graph randomReductions(std::uint64_t seed) { return LayerStack(seed).reductions(); }
Graph randomFeedForward(std::uint64_t seed) { return LayerStack(seed).feedForward(); }
Graph randomTrainedLayers(std::uint64_t seed) { return LayerStack(seed).trainedLayers(); }
Graph randomOddGroups(std::uint64_t seed) { return LayerStack(seed).oddGroups(); }
Graph randomProducts(std::uint64_t seed) { return LayerStack(seed).products(); }
Graph randomEncoder(std::uint64_t seed) { return LayerStack(seed).encoder(); }
Graph randomRecurrence(std::uint64_t seed) { return LayerStack(seed).recurrence(); }
Graph randomViews(std::uint64_t seed) { return LayerStack(seed).views(); }

} // namespace ty::test
