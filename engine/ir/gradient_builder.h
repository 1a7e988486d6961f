#pragma once

#include "engine/ir/operator.h"

namespace ty {

/// What a backward kernel reads, besides the delta.
struct BackwardReads {
    std::set<int> inputs;
    bool output = false;
};

/// What a gradient rule sees: one node, and the delta of one of its outputs. A delta is the gradient of the
/// objective with respect to a value. Shapes may be unknown until a run, so rules do not look at them.
/// The nodes that a rule adds run only when the delta is live.
class GradientBuilder {
public:
    virtual ~GradientBuilder() = default;

    /// With its attributes. Its inputs' types may be missing.
    virtual const NodeContext& context() const = 0;
    virtual Phase phase() const = 0;
    virtual Source input(int port) const = 0;
    virtual Value output() const = 0;
    virtual Value gradOutput() const = 0;

    /// Whether a gradient that was asked for depends on this input's.
    virtual bool wants(int port) const = 0;
    virtual std::vector<int> wantedPorts() const = 0;

    virtual Value addNode(std::string_view op, std::vector<Source> inputs, Attributes attributes) = 0;
    Value addNode(std::string_view op, std::vector<Source> inputs) {
        return addNode(op, std::move(inputs), {});
    }

    /// Adds `op(value, the input)`, where only the input's shape matters, unless the shapes agree.
    virtual Value shapedLike(std::string_view op, Value value, int port) = 0;

    /// The delta, but live only when this input was.
    virtual Value gradOutputIfLive(int port) = 0;

    /// Adds what `make` emits to the input's delta, if that is wanted.
    virtual void give(int port, const std::function<Value()>& make) = 0;

    /// Adds one Backward node for those of `ports` that are wanted. It runs the operator's backward kernel,
    /// or oneDNN's backward primitive.
    virtual void giveByKernel(std::vector<int> ports, const BackwardReads& reads) = 0;
};

} // namespace ty
