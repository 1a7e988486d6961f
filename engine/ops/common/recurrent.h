#pragma once

#include "engine/ops/common/rules.h"

/// What RNN, GRU and LSTM share.
namespace ty::ops {

inline bool isRecurrent(const Node& node) { return node.is("LSTM") || node.is("GRU") || node.is("RNN"); }

struct RecurrentPort {
    static constexpr int weights = 1;
    static constexpr int recurrence = 2;
    static constexpr int bias = 3;
    static constexpr int lengths = 4;
    static constexpr int firstHidden = 5;
    static constexpr int firstCell = 6;
    static constexpr int peepholes = 7;
};

struct RecurrentSizes {
    std::int64_t steps = 0;
    std::int64_t batch = 0;
    std::int64_t features = 0;
    std::int64_t hidden = 0;
    std::int64_t directions = 0;
    std::int64_t gates = 0;
};

/// The node's shapes must be concrete.
RecurrentSizes recurrentSizes(const NodeContext& context);

/// Whether the node's activations are ONNX's defaults, stated or not.
bool hasDefaultActivations(const NodeContext& context);

/// Whether the node has none of the rarer options, as the optimised kernels require.
bool hasPlainCell(const NodeContext& node);

/// Whether it also has constant weights and its steps first, as oneDNN requires.
bool isPlainRecurrence(const NodeContext& node);

/// The portable kernel. checkActivations() throws Error unless this kernel supports the node's activations.
Kernel recurrentKernel(const NodeContext& context);
void checkActivations(const NodeContext& context);

void differentiateRecurrent(GradientBuilder& builder);
BackwardKernel recurrentBackward(const NodeContext& context);

std::int64_t gateCount(const NodeContext& context);
std::int64_t directionCount(const NodeContext& context);

} // namespace ty::ops
