#include "tests/support/random_low_precision.h"

#include "engine/core/random.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"

#include <format>

namespace ty::test {
namespace {

class LowPrecisionLayers {
public:
    LowPrecisionLayers(std::uint64_t seed, LayerSpelling spelling) : random_(seed), spelling_(spelling) {}

    std::pair<Graph, std::map<std::string, Tensor>> draw() && {
        for (int layer = 0; layer < 3; ++layer)
            addConvolution();
        const std::int64_t depth = oneOf({1, 3, 16, 70});
        addLayer("MatMul", {oneOf({1, 2}), oneOf({1, 5, 33}), depth}, {depth, oneOf({1, 7, 66})}, {});
        return {sketch_.graph, inputs_};
    }

private:
    std::int64_t oneOf(const Integers& choices) {
        return choices[random_.integer(0, std::ssize(choices) - 1)];
    }

    Tensor wholeNumbers(ElementType element, const Extents& extents, std::int64_t least, std::int64_t most) {
        return Tensor::generate(element, extents, [&](std::int64_t) {
            return static_cast<double>(random_.integer(least, most));
        });
    }

    Source constant(const Tensor& tensor) {
        const std::string name = std::format("w{}", sketch_.graph.weights().size());
        sketch_.graph.setWeight(name, {tensor});
        return Binding{name};
    }

    Value add(const std::string& op, std::vector<Source> inputs, Attributes attributes = {}) {
        return {sketch_.graph.add({.name = op,
                                   .op = op,
                                   .opset = 22,
                                   .attributes = std::move(attributes),
                                   .inputs = std::move(inputs),
                                   .outputs = Texts(1)}),
                0};
    }

    void addConvolution() {
        const std::int64_t rank = oneOf({1, 2, 2, 3});
        const std::int64_t groups = oneOf({1, 1, 2, 3});
        const bool padsPastKernel = oneOf({0, 0, 1}) == 1;
        Extents weights{groups * oneOf({1, 2, 8, 17, 33, 48}), oneOf({1, 1, 2, 3, 4, 17})};
        Extents input{oneOf({1, 2}), groups * weights[1]};
        Integers strides;
        Integers dilations;
        Integers pads(2 * rank);
        for (std::int64_t axis = 0; axis < rank; ++axis) {
            const std::int64_t kernel = weights.emplace_back(random_.integer(1, 3));
            const std::int64_t span = (kernel - 1) * dilations.emplace_back(oneOf({1, 1, 1, 2})) + 1;
            strides.push_back(oneOf({1, 1, 2, 3}));
            for (const std::int64_t end : {axis, rank + axis})
                pads[end] = random_.integer(0, padsPastKernel ? span + 1 : span - 1);
            input.push_back(
                std::max(random_.integer(1, 15 - 4 * rank), span - pads[axis] - pads[rank + axis]));
        }
        addLayer("Conv", input, weights,
                 {{"group", groups}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}});
    }

    void addLayer(const std::string& op, const Extents& input, const Extents& weights,
                  const Attributes& attributes) {
        using enum LayerSpelling;
        const bool isBytes = spelling_ == Dequantised || spelling_ == Integer;
        const ElementType element = isBytes            ? ElementType::U8
                                    : spelling_ == F32 ? ElementType::F32
                                    : spelling_ == F16 ? ElementType::F16
                                                       : ElementType::BF16;
        const std::string name = std::format("x{}", inputs_.size());
        sketch_.input(name, toString(input), std::string(nameOf(element)));
        inputs_[name] = isBytes ? wholeNumbers(element, input, 0, 255) : wholeNumbers(element, input, -1, 1);
        Source x = Value{sketch_.id(name), 0};
        Source w = constant(isBytes ? wholeNumbers(ElementType::I8, weights, -64, 64)
                                    : wholeNumbers(element, weights, -1, 1));
        const auto zeroPoint = [&] {
            return constant(Tensor::fromValues(element, {}, {static_cast<double>(oneOf({0, 100}))}));
        };
        if (spelling_ == Dequantised) {
            const Source one = constant(literal("1.0"));
            x = add("DequantizeLinear", {x, one, zeroPoint()});
            w = add("DequantizeLinear", {w, one});
        }
        const Value result = spelling_ == Integer
                                 ? add("Cast", {add(op + "Integer", {x, w, zeroPoint()}, attributes)},
                                       {{"to", std::int64_t{1}}})
                                 : add(op, {x, w}, attributes);
        sketch_.graph.connect({addNode(sketch_.graph, builtinOperators().get("Output")), 0}, result);
    }

    Random random_;
    LayerSpelling spelling_;
    Sketch sketch_;
    std::map<std::string, Tensor> inputs_;
};

} // namespace

std::pair<Graph, std::map<std::string, Tensor>> randomLowPrecisionLayers(std::uint64_t seed,
                                                                         LayerSpelling spelling) {
    return LowPrecisionLayers(seed, spelling).draw();
}

} // namespace ty::test
