#pragma once

#include "engine/backends/cpu/onednn/nan_propagation.h"

#include <cmath>

namespace ty::cpu::onednn {

/// Restates the nodes after a narrow layer as its primitive's scales, bias and post-ops. Factors, offsets and
/// bounds are gathered until something needs them applied, and most end up in the scales and the bias.
class LowPrecisionEpilogue {
public:
    /// `result` is the layer's, in f32, with the channels on axis 1.
    LowPrecisionEpilogue(std::span<const NodeContext> chain, Desc result);

    /// False if a node cannot be restated.
    bool isComplete() const { return isComplete_; }
    ElementType resultElement() const { return element_; }
    const dnnl::post_ops& postOps() const { return postOps_; }
    const std::string& meaning() const { return meaning_; }

    /// What the step must apply to the primitive's result itself, in this order.
    const std::vector<kernels::PostOp>& trailingPostOps() const { return trailing_; }

    /// Zero for none.
    std::int64_t scaleCount() const { return scales_.count; }
    bool hasBias() const { return bias_.count > 0; }

    /// Adds the steps that bring operands into the result's layout.
    Arguments read(SegmentBuilder& builder) const;

private:
    struct Operand {
        const NodeContext* node = nullptr;
        int port = 0;
        std::int64_t count = 0;
        std::optional<Tensor> constant; ///< Read in place of the port.
    };

    /// The value is `gain` × what the primitive has + `offset`, kept between the bounds.
    struct Pending {
        double gain = 1;
        double offset = 0;
        double low = -HUGE_VAL;
        double high = HUGE_VAL;

        /// The factor must be positive.
        void rescale(double factor, double addend);
        bool operator==(const Pending&) const = default;
    };

    bool take(const NodeContext& context);
    bool takeArithmetic(const NodeContext& context, kernels::Operation operation);
    bool takeQuantiser(const NodeContext& context);
    std::optional<Operand> channelOperand(const NodeContext& node, int port) const;
    void appendEltwise(dnnl::algorithm algorithm, double alpha, double beta);
    void appendBinary(dnnl::algorithm algorithm, const NodeContext& node, int port);
    void settle();
    void applyLinear(double gain, double offset);

    Desc result_;
    bool isConvolution_;
    bool isInteger_;
    ElementType element_; ///< Of the value so far.
    bool isComplete_ = true;
    bool mayHoldNan_;       ///< The value so far. Sums of bytes cannot.
    bool losesNan_ = false; ///< A post-op since the last quantiser would turn it into a number.
    std::vector<kernels::PostOp> trailing_;
    Operand scales_;
    Operand bias_;
    dnnl::post_ops postOps_;
    std::vector<std::pair<int, Operand>> others_;
    std::string meaning_;
    Pending pending_;
};

} // namespace ty::cpu::onednn
