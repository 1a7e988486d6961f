// The optimizers of ONNX's training preview. After the rate and the step's number, each takes all its
// weights, then their gradients, and then each kind of state. It gives the new weights and states.

#include "engine/io/onnx/import/expansions/families.h"

namespace ty::expansions {
namespace {

constexpr std::string_view trainingDomain = "ai.onnx.preview.training";
constexpr float optimizerEpsilon = 1e-6F;

/// Gets a weight, its gradient with the L2 penalty, and its states. Returns the new weight and states.
using UpdateRule = std::function<Texts(const std::string& weight, const std::string& gradient, const Texts&)>;

std::string times(BodyBuilder& body, double factor, const std::string& value) {
    return body.add("Mul", {value, body.number(factor)});
}

void updateEachWeight(BodyBuilder& body, int stateCount, const UpdateRule& update) {
    const Texts inputs = body.inputsFrom(2);
    const int count = static_cast<int>(inputs.size()) / (2 + stateCount);
    if (count == 0 || count * (2 + stateCount) != std::ssize(inputs))
        refuseForm("each weight needs a gradient and {}", formatCount(stateCount, "state"));
    for (int index = 0; index < count; ++index) {
        const std::string penalty = times(body, body.real("norm_coefficient", 0), inputs[index]);
        Texts states;
        for (int state = 0; state < stateCount; ++state)
            states.push_back(inputs[(2 + state) * count + index]);
        const Texts results =
            update(inputs[index], body.add("Add", {inputs[count + index], penalty}), states);
        for (int kind = 0; kind <= stateCount; ++kind)
            body.give(results[kind], kind * count + index);
    }
}

std::string afterFirstStep(BodyBuilder& body, const std::string& later, const std::string& first) {
    return body.add("Where", {body.add("Greater", {body.input("step"), body.scalar(0)}), later, first});
}

std::string descended(BodyBuilder& body, const std::string& weight, const std::string& rate,
                      const std::string& direction) {
    return body.add("Sub", {weight, body.add("Mul", {rate, direction})});
}

std::string overRootOf(BodyBuilder& body, const std::string& value, const std::string& squares) {
    const std::string epsilon = body.number(body.real("epsilon", optimizerEpsilon));
    return body.add("Div", {value, body.add("Add", {body.add("Sqrt", {squares}), epsilon})});
}

void adagrad(BodyBuilder& body) {
    const std::string decay = times(body, body.real("decay_factor", 0), body.toFloat(body.input("step")));
    const std::string rate = body.add("Div", {body.input("rate"), body.add("Add", {decay, body.number(1)})});
    updateEachWeight(
        body, 1, [&](const std::string& weight, const std::string& gradient, const Texts& states) {
            const std::string squares = body.add("Add", {states[0], body.add("Mul", {gradient, gradient})});
            return Texts{descended(body, weight, rate, overRootOf(body, gradient, squares)), squares};
        });
}

void momentum(BodyBuilder& body) {
    const std::string mode = body.text("mode", "");
    if (mode != "standard" && mode != "nesterov")
        refuseForm("its mode must be standard or nesterov, not '{}'", mode);
    const float alpha = body.real("alpha");
    const std::string beta = body.number(body.real("beta"));
    const std::string share = afterFirstStep(body, beta, body.number(1));
    updateEachWeight(
        body, 1, [&](const std::string& weight, const std::string& gradient, const Texts& states) {
            const std::string velocity =
                body.add("Add", {times(body, alpha, states[0]), body.add("Mul", {gradient, share})});
            const std::string direction =
                mode == "standard" ? velocity : body.add("Add", {gradient, times(body, alpha, velocity)});
            return Texts{descended(body, weight, body.input("rate"), direction), velocity};
        });
}

void adam(BodyBuilder& body) {
    const double alpha = body.real("alpha", 0.9F);
    const double beta = body.real("beta", 0.999F);
    const std::string step = body.toFloat(body.input("step"));
    const auto biasCorrection = [&](double decay) {
        return body.add("Sub", {body.number(1), body.add("Pow", {body.number(decay), step})});
    };
    const std::string correction =
        body.add("Div", {body.add("Sqrt", {biasCorrection(beta)}), biasCorrection(alpha)});
    const std::string rate =
        body.add("Mul", {body.input("rate"), afterFirstStep(body, correction, body.number(1))});

    const auto averaged = [&](double decay, const std::string& old, const std::string& value) {
        return body.add("Add", {times(body, decay, old), times(body, 1 - decay, value)});
    };
    updateEachWeight(
        body, 2, [&](const std::string& weight, const std::string& gradient, const Texts& states) {
            const std::string mean = averaged(alpha, states[0], gradient);
            const std::string squares = averaged(beta, states[1], body.add("Mul", {gradient, gradient}));
            const std::string moved = descended(body, weight, rate, overRootOf(body, mean, squares));
            return Texts{times(body, 1 - body.real("norm_coefficient_post", 0), moved), mean, squares};
        });
}

} // namespace

Expansions optimizers() {
    return {
        {"Adagrad", "rate step", adagrad, trainingDomain},
        {"Momentum", "rate step", momentum, trainingDomain},
        {"Adam", "rate step", adam, trainingDomain},
    };
}

} // namespace ty::expansions
