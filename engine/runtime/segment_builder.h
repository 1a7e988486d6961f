#pragma once

#include "engine/analysis/analysis.h"
#include "engine/runtime/arena.h"
#include "engine/runtime/backend.h"
#include "engine/runtime/segment.h"

#include <any>

namespace ty {

/// A step before memory is laid out.
struct StepDraft {
    std::string kind;
    std::string impl;
    std::vector<std::optional<Slot>> reads;
    std::vector<Slot> writes;
    std::size_t scratchpadBytes = 0;

    /// Called once with the addresses of `reads` and `writes`; returns what each run calls.
    std::function<std::function<void()>(const KernelBuffers&, std::byte* scratchpad)> bind;
};

/// What a forward primitive saves for its backward primitive, besides the node's outputs.
struct SavedForBackward {
    std::any description; ///< Private to the back end.
    std::map<int, Slot> slots;
};

/// Gives a step its index among the plan's steps.
using StepRegistrar = std::function<std::int64_t(StepInfo)>;

/// Turns a graph whose shapes are all concrete into a Segment. Back ends use the public functions to add
/// their steps.
class SegmentBuilder {
public:
    /// Releases each weight once its last reader is lowered. So the original of a packed weight is freed,
    /// unless something else holds it.
    static std::unique_ptr<Segment> build(Graph graph, const std::shared_ptr<PlanContext>& plan,
                                          const StepRegistrar& registrar);

    const Optimisations& optimisations() const { return plan_->optimisations; }

    /// What an input port reads, in the layout that its producer chose. A view is copied first.
    Slot input(const Node& node, int port);

    /// As input(), but a view is not copied. It is for steps that can read views, or that convert their input
    /// anyway.
    Slot inputInCurrentLayout(const Node& node, int port);

    /// Null unless the slot is the same in every run.
    const Tensor* constantIn(const Slot& slot) const { return buffers_[slot.buffer].constant.get(); }

    /// Adds a buffer that holds this tensor in every run, and returns its index.
    std::size_t addConstant(std::shared_ptr<const Tensor> tensor);
    Slot allocate(ElementType element, Extents extents, LayoutPtr layout);

    /// Adds a reorder, unless the slot has that layout already, or an earlier reorder to it is sure to have
    /// run.
    Slot convert(const Slot& slot, const LayoutPtr& layout);

    /// The step runs under the guard of the nodes being lowered, and is charged to them.
    void addStep(StepDraft step);
    void define(Value value, Slot slot);

    /// Keyed by the forward node. Entries do not carry over from one segment to the next.
    std::map<NodeId, SavedForBackward>& savedForBackward() { return savedForBackward_; }

private:
    struct Conversion {
        Guard guard;
        Slot from;
        Slot to;
    };

    struct Buffer {
        BufferLife life;
        std::shared_ptr<const Tensor> constant;
        /// Set if the data is in a training Variable rather than in the arena.
        const std::byte* variable = nullptr;
        std::vector<Conversion> conversions;
        std::optional<StepSource> writer; ///< The step that writes it, counted within this segment.
        bool isUsed = false;              ///< A step reads it, or it holds a node's result.
    };

    struct PendingStep {
        StepDraft draft;
        StepInfo info;
        Segment::Step step;
    };

    SegmentBuilder(Graph graph, const std::shared_ptr<PlanContext>& plan);

    std::vector<NodeContext> chainEndingAt(NodeId id) const;
    void lowerChain(std::span<const NodeContext> chain);
    void releaseWeights(std::span<const NodeContext> chain, std::size_t firstBuffer);
    void lowerBuiltIn(const NodeContext& context);
    void lowerPortable(const NodeContext& context);
    void lowerView(const NodeContext& context);
    void lowerOpenKernel(const NodeContext& context);
    void lowerLoop(const NodeContext& context);
    void lowerRandomSeed(const NodeContext& context);
    void lowerStatisticUpdate(const NodeContext& context);
    void lowerVariable(const NodeContext& context);
    void lowerWeightUpdate(const NodeContext& context);
    void lowerInput(const Node& node);
    void lowerOutput(const Node& node);
    void lowerSwitch(const Node& node);
    void lowerJoin(const NodeContext& context);
    void addObservation(const Node& node);

    StepInfo describeStep(const StepDraft& step) const;

    /// The training variable of the weight that is bound to input 0.
    Variable& variableOf(const NodeContext& context);

    /// Starts a step for the node, with its kind set and its inputs converted to row-major order.
    StepDraft draftOf(const NodeContext& context, std::string_view impl);

    /// Creates the views that receive results whose shapes are known only at run time. Only Outputs read
    /// them.
    std::vector<std::shared_ptr<TensorView>> defineOpenOutputs(const Node& node);
    Slot allocateOutput(Value value, LayoutPtr layout = nullptr);
    std::size_t flagOf(const Condition& condition);
    Flags flagsOf(const Guard& guard);
    std::unique_ptr<Segment> finish(const StepRegistrar& registrar);

    Graph graph_;
    std::shared_ptr<PlanContext> plan_;
    const Registry& registry_;
    const Analysis analysis_;
    Backend* backend_;
    std::unique_ptr<Segment> segment_ = std::make_unique<Segment>();

    std::span<const NodeContext> chain_; ///< The nodes being lowered.
    Guard guard_;                        ///< The guard of the steps being added.
    std::vector<Buffer> buffers_;
    std::vector<PendingStep> steps_;
    /// For each weight, how many of its readers are not yet lowered.
    std::map<std::string, int> readersLeft_;
    std::map<Value, Slot> slots_;
    std::map<Value, std::shared_ptr<TensorView>> openValues_;
    std::map<NodeId, SavedForBackward> savedForBackward_;
    std::map<Condition, std::size_t> flags_;
    std::map<NodeId, Slot> outputs_;
};

} // namespace ty
