#include "engine/core/text.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/recurrent.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

struct GateActivation {
    std::string_view name;
    double (*function)(double x, double alpha, double beta);
    std::optional<double> alpha;
    std::optional<double> beta;

    double operator()(double x) const { return function(x, alpha.value_or(0), beta.value_or(0)); }
};

constexpr std::array<GateActivation, 11> gateActivations{{
    {"relu", [](double x, double, double) { return std::max(x, 0.0); }},
    {"tanh", [](double x, double, double) { return std::tanh(x); }},
    {"sigmoid", [](double x, double, double) { return 1 / (1 + std::exp(-x)); }},
    {"softsign", [](double x, double, double) { return x / (1 + std::abs(x)); }},
    {"softplus",
     [](double x, double, double) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }},
    {"affine", [](double x, double a, double b) { return a * x + b; }, 1, 0},
    {"leakyrelu", [](double x, double a, double) { return x < 0 ? a * x : x; }, 0.01},
    {"thresholdedrelu", [](double x, double a, double) { return x > a ? x : 0; }, 1},
    {"scaledtanh", [](double x, double a, double b) { return a * std::tanh(b * x); }, 1, 1},
    {"hardsigmoid", [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }, 0.2, 0.5},
    {"elu", [](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }, 1},
}};

/// ONNX's default activations, listed for one direction after the other.
Texts defaultActivations(const NodeContext& context) {
    Texts names;
    for (std::int64_t direction = 0; direction < directionCount(context); ++direction) {
        if (gateCount(context) > 1)
            names.emplace_back("sigmoid");
        names.insert(names.end(), context.node().is("LSTM") ? 2 : 1, "tanh");
    }
    return names;
}

std::vector<GateActivation> activationsOf(const NodeContext& context) {
    const Texts usual = defaultActivations(context);
    const auto* stated = context.find<Texts>("activations");
    if (stated && stated->size() < usual.size())
        fail("it needs {}, but names {}", formatCount(std::ssize(usual), "activation"), stated->size());
    std::vector<GateActivation> activations;
    for (const std::string& name : (stated ? *stated : usual) | std::views::take(usual.size())) {
        const auto* found = std::ranges::find(gateActivations, lowerCase(name), &GateActivation::name);
        if (found == gateActivations.end())
            fail("the activation '{}' is not known", name);
        activations.push_back(*found);
    }
    for (const auto& [attribute, field] : {std::pair{"activation_alpha", &GateActivation::alpha},
                                           {"activation_beta", &GateActivation::beta}}) {
        const auto* values = context.find<Reals>(attribute);
        for (std::size_t used = 0; GateActivation& activation : activations) {
            if (values && used < values->size() && activation.*field)
                activation.*field = (*values)[used++];
        }
    }
    return activations;
}

/// Runs one sample in one direction at a time. The gates are in ONNX's order: i, o, f, c for an LSTM, and z,
/// r, h for a GRU.
class RecurrentRunner {
public:
    explicit RecurrentRunner(const NodeContext& context)
        : sizes_(recurrentSizes(context)),
          activations_(activationsOf(context)),
          isBatchFirst_(context.flag("layout")),
          isReversed_(context.get<std::string>("direction") == "reverse"),
          hasCellOption_(sizes_.gates > 1 &&
                         context.flag(sizes_.gates == 4 ? "input_forget" : "linear_before_reset")),
          lengthType_(context.has(Port::lengths) ? context.element(Port::lengths) : ElementType::I32),
          limit_(context.find<float>("clip") ? std::abs(context.real("clip")) : HUGE_VAL),
          hidden_(sizes_.hidden),
          cell_(sizes_.hidden),
          fromInput_(sizes_.gates * sizes_.hidden),
          fromState_(fromInput_) {}

    void operator()(const FloatBuffers& buffers) {
        for (direction_ = 0; direction_ < sizes_.directions; ++direction_) {
            for (std::int64_t sample = 0; sample < sizes_.batch; ++sample)
                runSample(buffers, sample);
        }
    }

private:
    using Port = RecurrentPort;

    void runSample(const FloatBuffers& buffers, std::int64_t sample) {
        const auto [steps, batch, features, hidden, directions, gates] = sizes_;
        const auto* lengths = buffers.raw.in<std::byte>(Port::lengths);
        const std::int64_t length = lengths ? loadIndex(lengthType_, lengths, sample) : steps;
        if (length < 0 || length > steps)
            fail("a sequence of {} steps cannot have the length {}", steps, length);
        const std::int64_t state =
            (isBatchFirst_ ? sample * directions + direction_ : direction_ * batch + sample) * hidden;
        for (std::int64_t unit = 0; unit < hidden; ++unit) {
            // As in ONNX Runtime, the final state of an empty sequence is zero.
            hidden_[unit] =
                buffers.in(Port::firstHidden) && length > 0 ? buffers.in(Port::firstHidden)[state + unit] : 0;
            cell_[unit] =
                buffers.in(Port::firstCell) && length > 0 ? buffers.in(Port::firstCell)[state + unit] : 0;
        }
        for (std::int64_t iteration = 0; iteration < steps; ++iteration) {
            const std::int64_t step =
                iteration < length && (isReversed_ || direction_ == 1) ? length - 1 - iteration : iteration;
            if (iteration < length)
                advance(buffers, (isBatchFirst_ ? sample * steps + step : step * batch + sample) * features);
            const std::int64_t row = isBatchFirst_ ? (sample * steps + step) * directions + direction_
                                                   : (step * directions + direction_) * batch + sample;
            for (std::int64_t unit = 0; unit < hidden; ++unit)
                buffers.out().set(row * hidden + unit, iteration < length ? hidden_[unit] : 0);
        }
        for (std::int64_t unit = 0; unit < hidden; ++unit) {
            if (buffers.out(1))
                buffers.out(1).set(state + unit, hidden_[unit]);
            if (buffers.out(2))
                buffers.out(2).set(state + unit, cell_[unit]);
        }
    }

    /// Sets `sums`, from row `first` on, to the matrix on `port` times `vector`, plus that matrix's bias.
    template <class Vector>
    void multiply(const FloatBuffers& buffers, int port, const Vector& vector, std::int64_t first,
                  std::vector<double>& sums) const {
        const std::int64_t rows = std::ssize(sums);
        const std::int64_t columns = port == Port::weights ? sizes_.features : sizes_.hidden;
        const FloatReader matrix = buffers.in(port);
        const FloatReader bias = buffers.in(Port::bias);
        for (std::int64_t row = first; row < rows; ++row) {
            double sum = bias ? bias[(2 * direction_ + (port == Port::weights ? 0 : 1)) * rows + row] : 0;
            for (std::int64_t column = 0; column < columns; ++column)
                sum += matrix[(direction_ * rows + row) * columns + column] * vector(column);
            sums[row] = sum;
        }
    }

    const GateActivation& activation(std::int64_t index) const {
        return activations_[direction_ * std::ssize(activations_) / sizes_.directions + index];
    }

    double gate(std::int64_t index, std::int64_t unit, std::int64_t function, double extra = 0) const {
        const std::int64_t at = index * sizes_.hidden + unit;
        return activation(function)(std::clamp(fromInput_[at] + fromState_[at] + extra, -limit_, limit_));
    }

    void advance(const FloatBuffers& buffers, std::int64_t inputStart) {
        multiply(
            buffers, Port::weights, [&, x = buffers.in(0)](std::int64_t at) { return x[inputStart + at]; }, 0,
            fromInput_);
        multiply(buffers, Port::recurrence, [&](std::int64_t at) { return hidden_[at]; }, 0, fromState_);
        if (sizes_.gates == 4) {
            advanceLstm(buffers.in(Port::peepholes));
        } else if (sizes_.gates == 3) {
            advanceGru(buffers);
        } else {
            for (std::int64_t unit = 0; unit < sizes_.hidden; ++unit)
                hidden_[unit] = gate(0, unit, 0);
        }
    }

    void advanceLstm(const FloatReader& peepholes) {
        for (std::int64_t unit = 0; unit < sizes_.hidden; ++unit) {
            const auto peeking = [&](std::int64_t index) {
                return gate(
                    index, unit, 0,
                    peepholes ? peepholes[(3 * direction_ + index) * sizes_.hidden + unit] * cell_[unit] : 0);
            };
            const double input = peeking(0);
            cell_[unit] = (hasCellOption_ ? 1 - input : peeking(2)) * cell_[unit] + input * gate(3, unit, 1);
            hidden_[unit] = peeking(1) * activation(2)(cell_[unit]);
        }
    }

    /// A GRU has no cell state, so `cell_` is reused for the hidden state times the reset gate.
    void advanceGru(const FloatBuffers& buffers) {
        const std::int64_t candidates = 2 * sizes_.hidden;
        for (std::int64_t unit = 0; unit < sizes_.hidden; ++unit) {
            const double reset = gate(1, unit, 0);
            cell_[unit] = reset * hidden_[unit];
            fromState_[candidates + unit] *= reset;
        }
        if (!hasCellOption_)
            multiply(
                buffers, Port::recurrence, [&](std::int64_t at) { return cell_[at]; }, candidates,
                fromState_);
        for (std::int64_t unit = 0; unit < sizes_.hidden; ++unit) {
            const double kept = gate(0, unit, 0); // std::lerp would drop a NaN.
            hidden_[unit] = kept * hidden_[unit] + (1 - kept) * gate(2, unit, 1);
        }
    }

    RecurrentSizes sizes_;
    std::vector<GateActivation> activations_;
    bool isBatchFirst_;
    bool isReversed_;
    bool hasCellOption_; ///< An LSTM's `input_forget`, or a GRU's `linear_before_reset`.
    ElementType lengthType_;
    double limit_;
    std::int64_t direction_ = 0;
    std::vector<double> hidden_;
    std::vector<double> cell_;
    std::vector<double> fromInput_;
    std::vector<double> fromState_;
};

} // namespace

void checkActivations(const NodeContext& context) { activationsOf(context); }

bool hasPlainCell(const NodeContext& node) {
    return !node.has(RecurrentPort::lengths) && !node.has(RecurrentPort::peepholes) &&
           !node.find<float>("clip") && !(node.node().is("LSTM") && node.flag("input_forget")) &&
           hasDefaultActivations(node);
}

bool isPlainRecurrence(const NodeContext& node) {
    using Port = RecurrentPort;
    return hasPlainCell(node) && node.constant(Port::weights) && node.constant(Port::recurrence) &&
           (!node.has(Port::bias) || node.constant(Port::bias)) && !node.flag("layout");
}

bool hasDefaultActivations(const NodeContext& context) {
    return std::ranges::equal(activationsOf(context), defaultActivations(context), {}, &GateActivation::name);
}

Kernel recurrentKernel(const NodeContext& context) {
    return onFloats(context.element(), RecurrentRunner(context));
}

} // namespace ty::ops
