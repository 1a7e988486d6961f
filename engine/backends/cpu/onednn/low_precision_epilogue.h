#pragma once

#include "engine/backends/cpu/onednn/nan_propagation.h"

#include <cmath>

namespace ty::cpu::onednn {

/// Translates the nodes after a low-precision layer into its primitive's scales, bias and post-ops. Factors,
/// offsets and clamp bounds are accumulated until a later operation needs them applied, so most end up in the
/// scales and the bias.
class LowPrecisionEpilogue {
public:
    /// `result` describes the layer's result as f32, with the channels on axis 1.
    LowPrecisionEpilogue(std::span<const NodeContext> chain, Desc result);

    /// False if a node of the chain cannot be translated.
    bool isComplete() const { return isComplete_; }
    ElementType resultElement() const { return element_; }
    const dnnl::post_ops& postOps() const { return postOps_; }
    const std::string& cacheKey() const { return cacheKey_; }

    /// What the step must apply to the primitive's result itself, in this order.
    const std::vector<kernels::PostOp>& trailingPostOps() const { return trailing_; }

    /// The number of weight scales, or zero if there are none.
    std::int64_t scaleCount() const { return scales_.count; }
    bool hasBias() const { return bias_.count > 0; }

    /// Adds the steps that bring operands into the result's layout.
    Arguments read(PlanBuilder& builder) const;

private:
    struct Operand {
        const NodeContext* node = nullptr;
        int port = 0;
        std::int64_t count = 0;
        std::optional<Tensor> constant; ///< Read in place of the port.
    };

    /// A transform that is not applied yet: the true value is `gain` × the primitive's value + `offset`,
    /// clamped to [low, high].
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
    void flushPending();
    void applyLinear(double gain, double offset);

    Desc result_;
    bool isConvolution_;
    bool isInteger_;
    ElementType element_; ///< The element type of the value after the nodes translated so far.
    bool isComplete_ = true;
    bool mayHoldNan_;       ///< Whether that value may hold NaN. Sums of int8 products cannot.
    bool losesNan_ = false; ///< Whether a post-op since the last quantiser would turn NaN into a number.
    std::vector<kernels::PostOp> trailing_;
    Operand scales_;
    Operand bias_;
    dnnl::post_ops postOps_;
    std::vector<std::pair<int, Operand>> others_;
    std::string cacheKey_;
    Pending pending_;
};

} // namespace ty::cpu::onednn
