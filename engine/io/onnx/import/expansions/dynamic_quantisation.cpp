// Layers with quantised weights, whose inputs are floats or are quantised in each run by their own range.

#include "engine/io/onnx/import/expansions/families.h"

#include <limits>

namespace ty::expansions {
namespace {

Quantised quantisedByRange(BodyBuilder& body, const std::string& value) {
    const Texts parts = body.addWithOutputs(3, "DynamicQuantizeLinear", {value});
    return {parts[0], parts[1], parts[2]};
}

void dynamicMatMul(BodyBuilder& body) {
    const Quantised input = quantisedByRange(body, body.input("A"));
    body.give(plusOptional(body, integerProduct(body, input, quantisedInput(body, "B")), "bias"));
}

void integerMatMul(BodyBuilder& body) {
    const Quantised input = quantisedInput(body, "A");
    body.give(plusOptional(body, integerProduct(body, input, quantisedInput(body, "B")), "bias"));
}

/// An embedding in blocks. Only the rows that are looked up are dequantised.
void blockQuantisedRows(BodyBuilder& body) {
    const std::int64_t bits = body.integer("bits", 4);
    const int element = body.elementOf("data");
    const bool isInBytes = element == onnx::TensorProto::UINT8;
    if (body.rankOf("data") != 2 || body.integer("gather_axis", 0) != 0 ||
        std::abs(body.integer("quantize_axis", 1)) != 1)
        refuseForm("only rows of a matrix, with blocks along them, are supported");
    if (isInBytes ? bits != 4 && bits != 8 : element != onnx::TensorProto::INT4)
        refuseForm("only signed codes of 4 bits, and bytes with codes of 4 or 8 bits, are supported");

    const std::string ids = body.input("indices");
    const auto number = [&](std::int64_t value) {
        return body.add("CastLike", {body.scalar(value), body.input("scales")});
    };
    const auto alone = [&](const std::string& values) {
        return body.add("Unsqueeze", {values, body.list({-1})});
    };
    const auto shapedAs = [&](const std::string& values, const Integers& row) {
        return body.add("Reshape", {values, body.add("Concat", {body.add("Shape", {ids}), body.list(row)},
                                                     {{"axis", 0}})});
    };
    std::string codes =
        body.add("CastLike", {body.add("Gather", {body.input("data"), ids}), body.input("scales")});
    if (isInBytes && bits == 4) {
        const std::string high = body.add("Floor", {body.add("Div", {codes, number(16)})});
        const std::string low = body.add("Sub", {codes, body.add("Mul", {high, number(16)})});
        codes = body.add("Concat", {alone(low), alone(high)}, {{"axis", -1}});
    }
    if (isInBytes)
        codes = body.add("Sub", {codes, number(std::int64_t{1} << (bits - 1))});
    const std::string scales = alone(body.add("Gather", {body.input("scales"), ids}));
    body.give(
        shapedAs(body.add("Mul", {shapedAs(codes, {-1, body.integer("block_size", 128)}), scales}), {-1}));
}

/// One direction of a DynamicQuantizeLSTM. It is a Loop, because the hidden state is quantised anew in each
/// step.
class QuantisedLstm {
public:
    QuantisedLstm(BodyBuilder& body, std::int64_t direction, bool isReversed)
        : body_(body), direction_(body.scalar(direction)), isReversed_(isReversed) {}

    /// Returns every step's hidden state, the last one, and the last cell state.
    Texts run() {
        const std::string projected = inOrder(projectedInputs());
        const Quantised recurrence = weights("R");
        const Texts results = body_.addLoop(
            body_.size(body_.input("X"), 0), {firstState("initial_h"), firstState("initial_c")},
            [&](const std::string& step, const Texts& state) {
                const std::string fedBack =
                    integerProduct(body_, quantisedByRange(body_, state[0]), recurrence);
                return advance(body_.add("Add", {fedBack, body_.add("Gather", {projected, step})}), state[1]);
            });
        return {inOrder(results[2]), results[0], results[1]};
    }

private:
    std::string ownPart(const std::string& input) {
        return body_.add("Gather", {body_.input(input), direction_});
    }

    Quantised weights(const std::string& name) {
        return {ownPart(name), ownPart(name + "_scale"), ownPart(name + "_zero_point")};
    }

    std::string inOrder(const std::string& steps) {
        if (!isReversed_)
            return steps;
        const std::string back = body_.list({-1});
        return body_.add("Slice", {steps, back, body_.list({std::numeric_limits<std::int64_t>::min()}),
                                   body_.list({0}), back});
    }

    std::string projectedInputs() {
        const Quantised inputs = quantisedByRange(body_, body_.input("X"));
        std::string projected = integerProduct(body_, inputs, weights("W"));
        if (!body_.has("B"))
            return projected;
        const Texts biases = body_.addWithOutputs(2, "Split", {ownPart("B")}, {{"num_outputs", 2}});
        return body_.add("Add", {projected, body_.add("Add", biases)});
    }

    std::string firstState(const std::string& input) {
        const std::string width = body_.list({body_.integer("hidden_size")});
        if (body_.has(input))
            return ownPart(input);
        return body_.add("ConstantOfShape",
                         {body_.add("Concat", {body_.sizeList(body_.input("X"), 1), width}, {{"axis", 0}})});
    }

    /// The gates are in ONNX's order: input, output, forget and cell.
    Texts advance(const std::string& sums, const std::string& oldCell) {
        const Texts gates = body_.addWithOutputs(4, "Split", {sums}, {{"axis", 1}, {"num_outputs", 4}});
        const auto gated = [&](const std::string& gate, const std::string& value) {
            return body_.add("Mul", {body_.add("Sigmoid", {gate}), value});
        };
        const std::string cell =
            body_.add("Add", {gated(gates[2], oldCell), gated(gates[0], body_.add("Tanh", {gates[3]}))});
        const std::string hidden = gated(gates[1], body_.add("Tanh", {cell}));
        return {hidden, cell, hidden};
    }

    BodyBuilder& body_;
    std::string direction_;
    bool isReversed_;
};

void dynamicLstm(BodyBuilder& body) {
    body.requireOff("input_forget");
    for (int at = 0; const std::string& name : body.texts("activations")) {
        if (lowerCase(name) != (at++ % 3 == 0 ? "sigmoid" : "tanh"))
            refuseForm("only the default activations are supported");
    }
    const std::string direction = body.text("direction", "forward");
    if (direction != "forward" && direction != "reverse" && direction != "bidirectional")
        refuseForm("it has no direction '{}'", direction);

    std::vector<Texts> directions{QuantisedLstm(body, 0, direction == "reverse").run()};
    if (direction == "bidirectional")
        directions.push_back(QuantisedLstm(body, 1, true).run());

    for (int output = 0; output < 3; ++output) {
        if (!body.wants(output))
            continue;
        const int axis = output == 0 ? 1 : 0;
        Texts parts;
        for (const Texts& results : directions)
            parts.push_back(body.add("Unsqueeze", {results[output], body.list({axis})}));
        body.give(body.add("Concat", parts, {{"axis", axis}}), output);
    }
}

} // namespace

std::string integerProduct(BodyBuilder& body, const Quantised& left, const Quantised& right) {
    const std::string scales = body.add("Mul", {left.scale, right.scale});
    const std::string sums = body.add("MatMulInteger", {left.bytes, right.bytes, left.zero, right.zero});
    return body.add("Mul", {body.toFloat(sums), scales});
}

Expansions dynamicallyQuantised() {
    return {
        {"DynamicQuantizeMatMul", "A B B_scale B_zero_point bias", dynamicMatMul},
        {"MatMulIntegerToFloat", "A B A_scale B_scale A_zero_point B_zero_point bias", integerMatMul},
        {"GatherBlockQuantized", "data indices scales zero_points", blockQuantisedRows},
        {"DynamicQuantizeLSTM",
         "X W R B sequence_lens initial_h initial_c P W_scale W_zero_point R_scale R_zero_point",
         dynamicLstm},
    };
}

} // namespace ty::expansions
