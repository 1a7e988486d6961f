#pragma once

#include "engine/ir/operator.h"

namespace ty {

/// The forward values that a backward kernel reads, besides gradOutput.
struct BackwardReads {
    std::set<int> inputs;
    bool output = false;
};

/// The interface through which a gradient rule differentiates one output of one node. gradOutput is the
/// gradient of the objective with respect to that output. Shapes may be unknown until a run, so rules must
/// not depend on them. The nodes that a rule adds run only when gradOutput is live.
class GradientBuilder {
public:
    virtual ~GradientBuilder() = default;

    /// The forward node and its attributes. The types of its inputs may be missing.
    virtual const NodeContext& context() const = 0;
    virtual Phase phase() const = 0;
    virtual Source input(int port) const = 0;
    virtual Value output() const = 0;
    virtual Value gradOutput() const = 0;

    /// Whether the gradient of this input is needed for any of the requested gradients.
    virtual bool wants(int port) const = 0;
    virtual std::vector<int> wantedPorts() const = 0;

    virtual Value addNode(std::string_view op, std::vector<Source> inputs, Attributes attributes) = 0;
    Value addNode(std::string_view op, std::vector<Source> inputs) {
        return addNode(op, std::move(inputs), {});
    }

    /// Adds `op(value, the input)`, where only the input's shape matters, unless the shapes agree.
    virtual Value shapedLike(std::string_view op, Value value, int port) = 0;

    /// gradOutput, gated so that it is live only when this input was live.
    virtual Value gradOutputIfLive(int port) = 0;

    /// If this input's gradient is wanted, calls `make` and adds its result to that gradient.
    virtual void give(int port, const std::function<Value()>& make) = 0;

    /// Adds one Backward node for those of `ports` that are wanted. It runs the operator's backward kernel,
    /// or oneDNN's backward primitive.
    virtual void giveByKernel(std::vector<int> ports, const BackwardReads& reads) = 0;
};

} // namespace ty
