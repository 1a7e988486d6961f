// Back-propagation through time. Each sequence is run forward again to recover the gates of every time step.

#include "engine/ops/common/recurrent.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

/// The gates are in ONNX's order: i, o, f, c for an LSTM, and z, r, h for a GRU.
template <class T>
class RecurrentBackward {
public:
    explicit RecurrentBackward(const NodeContext& context)
        : sizes_(recurrentSizes(context)),
          units_(sizes_.hidden),
          rows_(sizes_.gates * units_),
          isBatchFirst_(context.flag("layout")),
          isReversed_(context.get<std::string>("direction") == "reverse"),
          resetsLast_(sizes_.gates == 3 && context.flag("linear_before_reset")),
          lengthType_(context.has(Port::lengths) ? context.element(Port::lengths) : ElementType::I32),
          gates_(sizes_.steps * rows_),
          hidden_((sizes_.steps + 1) * units_),
          cells_(hidden_),
          gateGradients_(rows_),
          hiddenGradient_(units_),
          cellGradient_(units_) {}

    void operator()(const BackwardBuffers& buffers) {
        buffers_ = &buffers;
        for (direction_ = 0; direction_ < sizes_.directions; ++direction_) {
            for (std::int64_t sample = 0; sample < sizes_.batch; ++sample)
                runSample(sample);
        }
    }

private:
    using Port = RecurrentPort;

    /// A range of rows of the weight matrix on `port`, and of the matching bias.
    struct Rows {
        int port;
        std::int64_t first;
        std::int64_t count;
    };

    static T sigmoid(T x) { return 1 / (1 + std::exp(-x)); }

    static void addScaled(T* target, const T* source, T factor, std::int64_t count) {
#pragma omp simd
        for (std::int64_t at = 0; at < count; ++at)
            target[at] += factor * source[at];
    }

    std::int64_t columnsOf(Rows rows) const { return rows.port == Port::weights ? sizes_.features : units_; }
    std::int64_t startOf(Rows rows, std::int64_t row) const {
        return (direction_ * rows_ + rows.first + row) * columnsOf(rows);
    }
    std::int64_t biasOf(Rows rows) const {
        return (2 * direction_ + (rows.port == Port::weights ? 0 : 1)) * rows_ + rows.first;
    }

    void addProduct(Rows rows, const T* vector, T* sums) const {
        const std::int64_t columns = columnsOf(rows);
        for (std::int64_t row = 0; row < rows.count; ++row) {
            const T* weights = buffers_->in<T>(rows.port) + startOf(rows, row);
            T sum = 0;
#pragma omp simd reduction(+ : sum)
            for (std::int64_t column = 0; column < columns; ++column)
                sum += weights[column] * vector[column];
            sums[row] += sum;
        }
        if (const T* bias = buffers_->in<T>(Port::bias))
            addScaled(sums, bias + biasOf(rows), 1, rows.count);
    }

    /// The backward pass of addProduct(). It accumulates the gradients of the matrix, the bias and, unless
    /// `toVector` is null, the vector.
    void backwardProduct(Rows rows, const T* vector, const T* gateGradients, T* toVector) const {
        for (std::int64_t row = 0; row < rows.count; ++row) {
            if (T* toMatrix = buffers_->gradient<T>(rows.port))
                addScaled(toMatrix + startOf(rows, row), vector, gateGradients[row], columnsOf(rows));
            if (toVector)
                addScaled(toVector, buffers_->in<T>(rows.port) + startOf(rows, row), gateGradients[row],
                          columnsOf(rows));
        }
        if (T* toBias = buffers_->gradient<T>(Port::bias))
            addScaled(toBias + biasOf(rows), gateGradients, 1, rows.count);
    }

    void runSample(std::int64_t sample) {
        const auto [steps, batch, features, hidden, directions, gates] = sizes_;
        const auto* lengths = buffers_->in<std::byte>(Port::lengths);
        const std::int64_t length =
            lengths ? std::clamp<std::int64_t>(loadIndex(lengthType_, lengths, sample), 0, steps) : steps;
        const std::int64_t state =
            (isBatchFirst_ ? sample * directions + direction_ : direction_ * batch + sample) * hidden;
        const auto stepAt = [&](std::int64_t iteration) {
            return isReversed_ || direction_ == 1 ? length - 1 - iteration : iteration;
        };
        const auto inputAt = [&](std::int64_t iteration) {
            return (isBatchFirst_ ? sample * steps + stepAt(iteration) : stepAt(iteration) * batch + sample) *
                   features;
        };
        const auto start = [&](std::vector<T>& values, const T* source) {
            for (std::int64_t unit = 0; unit < units_; ++unit)
                values[unit] = source ? source[state + unit] : 0;
        };
        start(hidden_, buffers_->in<T>(Port::firstHidden));
        start(cells_, buffers_->in<T>(Port::firstCell));
        for (std::int64_t iteration = 0; iteration < length; ++iteration)
            advance(iteration, buffers_->in<T>(0) + inputAt(iteration));

        const T* gradOutput = buffers_->gradOutput<T>();
        start(hiddenGradient_, buffers_->result == 1 ? gradOutput : nullptr);
        start(cellGradient_, buffers_->result == 2 ? gradOutput : nullptr);
        for (std::int64_t iteration = length - 1; iteration >= 0; --iteration) {
            const std::int64_t row = isBatchFirst_
                                         ? (sample * steps + stepAt(iteration)) * directions + direction_
                                         : (stepAt(iteration) * directions + direction_) * batch + sample;
            if (buffers_->result == 0)
                addScaled(hiddenGradient_.data(), gradOutput + row * hidden, 1, hidden);
            backwardStep(iteration);
            T* toInput = buffers_->gradient<T>();
            backwardProduct({Port::weights, 0, rows_}, buffers_->in<T>(0) + inputAt(iteration),
                            gateGradients_.data(), toInput ? toInput + inputAt(iteration) : nullptr);
        }
        for (const auto& [port, gateGradients] :
             {std::pair{Port::firstHidden, &hiddenGradient_}, {Port::firstCell, &cellGradient_}}) {
            if (T* toState = buffers_->gradient<T>(port); toState && length > 0)
                std::ranges::copy(*gateGradients, toState + state);
        }
    }

    void advance(std::int64_t iteration, const T* input) {
        T* gate = &gates_[iteration * rows_];
        T* hidden = &hidden_[iteration * units_];
        T* cell = &cells_[iteration * units_];
        std::fill_n(gate, rows_, T{});
        addProduct({Port::weights, 0, rows_}, input, gate);
        addProduct({Port::recurrence, 0, sizes_.gates == 3 ? 2 * units_ : rows_}, hidden, gate);
        T* candidate = gate + rows_ - units_;
        std::transform(gate, candidate, gate, sigmoid);
        if (sizes_.gates == 3)
            addResetState(gate + units_, hidden, cell, candidate);
        for (std::int64_t unit = 0; unit < units_; ++unit) {
            T next = candidate[unit] = std::tanh(candidate[unit]);
            if (sizes_.gates == 4) {
                cell[units_ + unit] = gate[2 * units_ + unit] * cell[unit] + gate[unit] * next;
                next = gate[units_ + unit] * std::tanh(cell[units_ + unit]);
            } else if (sizes_.gates == 3) {
                next += gate[unit] * (hidden[unit] - next);
            }
            hidden[units_ + unit] = next;
        }
    }

    /// Adds a GRU's reset-gated recurrent term to `candidate`. `between` saves the intermediate value between
    /// the reset gate and the matrix product. It uses the cell buffer, which a GRU does not otherwise need.
    void addResetState(const T* reset, const T* hidden, T* between, T* candidate) const {
        const Rows rows{Port::recurrence, 2 * units_, units_};
        if (!resetsLast_) {
            std::transform(reset, reset + units_, hidden, between, std::multiplies());
            addProduct(rows, between, candidate);
            return;
        }
        std::fill_n(between, units_, T{});
        addProduct(rows, hidden, between);
        for (std::int64_t unit = 0; unit < units_; ++unit)
            candidate[unit] += reset[unit] * between[unit];
    }

    /// Computes the gradients of the gates and of the previous state from the gradients of this step's state.
    void backwardStep(std::int64_t iteration) {
        const T* gate = &gates_[iteration * rows_];
        const T* hidden = &hidden_[iteration * units_];
        const T* cell = &cells_[iteration * units_];
        const std::int64_t candidates = rows_ - units_;
        for (std::int64_t unit = 0; unit < units_; ++unit) {
            const T candidate = gate[candidates + unit];
            T gradOutput = std::exchange(hiddenGradient_[unit], 0);
            if (sizes_.gates == 4) {
                const T shown = std::tanh(cell[units_ + unit]);
                const T toCell = cellGradient_[unit] + gradOutput * gate[units_ + unit] * (1 - shown * shown);
                gateGradients_[unit] = toCell * candidate;
                gateGradients_[units_ + unit] = gradOutput * shown;
                gateGradients_[2 * units_ + unit] = toCell * cell[unit];
                cellGradient_[unit] = toCell * gate[2 * units_ + unit];
                gradOutput = toCell * gate[unit];
            } else if (sizes_.gates == 3) {
                gateGradients_[unit] = gradOutput * (hidden[unit] - candidate);
                hiddenGradient_[unit] = gradOutput * gate[unit];
                gradOutput *= 1 - gate[unit];
            }
            gateGradients_[candidates + unit] = gradOutput * (1 - candidate * candidate);
        }
        if (sizes_.gates == 3)
            backwardResetState(gate + units_, hidden, cell);
        for (std::int64_t row = 0; row < candidates; ++row)
            gateGradients_[row] *= gate[row] * (1 - gate[row]);
        backwardProduct({Port::recurrence, 0, sizes_.gates == 3 ? candidates : rows_}, hidden,
                        gateGradients_.data(), hiddenGradient_.data());
    }

    void backwardResetState(const T* reset, const T* hidden, const T* between) {
        const Rows rows{Port::recurrence, 2 * units_, units_};
        const T* toCandidate = &gateGradients_[2 * units_];
        T* toReset = &gateGradients_[units_];
        if (resetsLast_) {
            std::transform(toCandidate, toCandidate + units_, between, toReset, std::multiplies());
            std::transform(toCandidate, toCandidate + units_, reset, cellGradient_.begin(),
                           std::multiplies());
            backwardProduct(rows, hidden, cellGradient_.data(), hiddenGradient_.data());
            return;
        }
        std::ranges::fill(cellGradient_, T{});
        backwardProduct(rows, between, toCandidate, cellGradient_.data());
        for (std::int64_t unit = 0; unit < units_; ++unit) {
            toReset[unit] = cellGradient_[unit] * hidden[unit];
            hiddenGradient_[unit] += cellGradient_[unit] * reset[unit];
        }
    }

    RecurrentSizes sizes_;
    std::int64_t units_;
    std::int64_t rows_;
    bool isBatchFirst_;
    bool isReversed_;
    bool resetsLast_;
    ElementType lengthType_;
    const BackwardBuffers* buffers_ = nullptr;
    std::int64_t direction_ = 0;
    std::vector<T> gates_; ///< The activated gates of each iteration.
    /// The hidden state before each iteration and after the last. `cells_` has the same layout.
    std::vector<T> hidden_;
    std::vector<T> cells_;
    std::vector<T> gateGradients_;
    std::vector<T> hiddenGradient_;
    std::vector<T> cellGradient_;
};

} // namespace

void differentiateRecurrent(GradientBuilder& builder) {
    const NodeContext& context = builder.context();
    if (!hasDefaultActivations(context) || context.find<float>("clip") ||
        context.node().hasInput(RecurrentPort::peepholes) ||
        (context.node().is("LSTM") && context.flag("input_forget")))
        fail("its gradient cannot be computed with other activations, a clip, peepholes or coupled gates");
    const auto ports = std::views::iota(0, context.node().inputCount());
    builder.giveByKernel(builder.wantedPorts(), {.inputs = {ports.begin(), ports.end()}});
}

BackwardKernel recurrentBackward(const NodeContext& context) {
    return withFloatType(context.element(),
                         [&]<class T>(T) -> BackwardKernel { return RecurrentBackward<T>(context); });
}

} // namespace ty::ops
