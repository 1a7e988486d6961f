#include "tests/support/random_layers.h"

#include "tests/support/layer_stack.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty::test {
namespace {

class Recipes : public LayerStack {
public:
    using LayerStack::LayerStack;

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
            sketch().input("masking",
                           toString(pick<Extents>({extents, {extents[3]}, {extents[0], 1, extents[2], 1}})));
            const int fillPort = static_cast<int>(upTo(2));
            const std::string filled = add("Where", withOperand("Greater", "masking", {}, 0, 0.5));
            sketch().wire(filled, 3 - fillPort, last).bind(filled, fillPort, "0.75");
            last = filled;
        }
        // Terms of one sign cannot cancel, which would magnify the relative error.
        last = add("Log", withOperand("Add", add("Abs", last), {}, 2, 3));
        const std::string total =
            with(pick<std::string>({"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"}), last,
                 {pick<Integers>({{3}, {2, 3}, {1}, {2}, {0}, {0, 2, 3}, {1, 3}, {0, 1, 2, 3}})});
        sketch().set(total, std::format("keepdims={}", upTo(2) - 1));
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

    Graph invertedResidual() && {
        const std::int64_t wide = pick<std::int64_t>({72, 144, 150});
        const bool expands = upTo(3) > 1;
        const Extents extents =
            pick<Extents>({{1, 9, 50 + upTo(9), 40 + upTo(9)}, {6, 5, 17 + upTo(4), 19 + upTo(9)}});
        std::string last = input({extents[0], expands ? extents[1] : wide, extents[2], extents[3]});
        if (expands)
            last = withTail(convolution(last, wide, 1, "kernel_shape=1,1"), 1);
        last = convolution(last, wide, upTo(4) == 1 ? wide / 2 : wide,
                           windowOn(last, pick<std::int64_t>({3, 3, 5}), upTo(4) == 1 ? 2 : 1));
        return finish({withTail(
            convolution(withTail(last, 1), pick<std::int64_t>({7, 16, 70}), 1, "kernel_shape=1,1"), 1)});
    }

    Graph wideLayers() && {
        const std::int64_t columns = pick<std::int64_t>({192, 203, 256});
        if (tosses()) {
            const Extents extents{pick<std::int64_t>({1, 7, 50, 101}), pick<std::int64_t>({128, 131, 790})};
            return finish({withTail(linear(input(extents), columns), 1), openInput()});
        }
        Extents extents{upTo(2), pick<std::int64_t>({41, 130}), 5 + upTo(8)};
        if (tosses())
            extents.push_back(2 + upTo(4));
        const std::string x = input(extents);
        return finish({withTail(convolution(x, columns, 1, anyWindowOn(x, 2)), 1), openInput()});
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
            sketch().input(name, toString(extents));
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
};

} // namespace

Graph randomConvolutions(std::uint64_t seed) { return Recipes(seed).convolutions(); }
Graph randomWindows(std::uint64_t seed) { return Recipes(seed).windows(); }
Graph randomLines(std::uint64_t seed) { return Recipes(seed).lines(); }
Graph randomBlocks(std::uint64_t seed) { return Recipes(seed).blocks(); }
Graph randomReductions(std::uint64_t seed) { return Recipes(seed).reductions(); }
Graph randomFeedForward(std::uint64_t seed) { return Recipes(seed).feedForward(); }
Graph randomInvertedResidual(std::uint64_t seed) { return Recipes(seed).invertedResidual(); }
Graph randomWideLayers(std::uint64_t seed) { return Recipes(seed).wideLayers(); }
Graph randomTrainedLayers(std::uint64_t seed) { return Recipes(seed).trainedLayers(); }
Graph randomOddGroups(std::uint64_t seed) { return Recipes(seed).oddGroups(); }
Graph randomProducts(std::uint64_t seed) { return Recipes(seed).products(); }
Graph randomEncoder(std::uint64_t seed) { return Recipes(seed).encoder(); }
Graph randomRecurrence(std::uint64_t seed) { return Recipes(seed).recurrence(); }
Graph randomViews(std::uint64_t seed) { return Recipes(seed).views(); }

} // namespace ty::test
