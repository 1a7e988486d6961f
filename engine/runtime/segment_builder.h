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

/// What a forward primitive leaves for the backward one, beyond its node's outputs.
struct SavedForBackward {
    std::any description; ///< The back end's own.
    std::map<int, Slot> slots;
};

/// Gives a step its index among the plan's steps.
using StepRegistrar = std::function<std::int64_t(StepInfo)>;

/// Turns a graph whose shapes are all concrete into a Segment. The public functions are a back end's tools.
class SegmentBuilder {
public:
    /// It lets go of each weight after its last reader, so one that was packed is freed, unless others hold
    /// it.
    static std::unique_ptr<Segment> build(Graph graph, const std::shared_ptr<PlanContext>& plan,
                                          const StepRegistrar& registrar);

    const Optimisations& optimisations() const { return plan_->optimisations; }

    /// What an input port reads, in the layout that its producer chose. A view is copied first.
    Slot input(const Node& node, int port);

    /// The same for a step that can read views, or that converts it anyway.
    Slot inputAsItIs(const Node& node, int port);

    /// Null unless the slot is the same in every run.
    const Tensor* constantIn(const Slot& slot) const { return buffers_[slot.buffer].constant.get(); }

    /// A buffer that holds these bytes in every run.
    std::size_t addConstant(std::shared_ptr<const Tensor> tensor);
    Slot allocate(ElementType element, Extents extents, LayoutPtr layout);

    /// Adds a reorder, unless the slot has that layout or an earlier reorder has surely run.
    Slot convert(const Slot& slot, const LayoutPtr& layout);

    /// The step runs under the guard of the nodes being lowered, and is charged to them.
    void addStep(StepDraft step);
    void define(Value value, Slot slot);

    /// By the forward node. They do not reach from one segment to the next.
    std::map<NodeId, SavedForBackward>& savedForBackward() { return leftovers_; }

private:
    struct Conversion {
        Guard guard;
        Slot from;
        Slot to;
    };

    struct Buffer {
        BufferLife life;
        std::shared_ptr<const Tensor> constant;
        const std::byte* variable = nullptr; ///< Training's own memory, in place of the arena's.
        std::vector<Conversion> conversions;
        std::optional<StepSource> writer; ///< By its place in the segment.
        bool isUsed = false;              ///< A step reads it, or a node gives it.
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

    /// For the weight that is bound to input 0.
    Variable& variableOf(const NodeContext& context);

    /// With its kind, and its inputs in row-major order.
    StepDraft draftOf(const NodeContext& context, std::string_view impl);

    /// Where a step puts the results whose shapes only a run tells. Only Outputs read them.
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

    std::span<const NodeContext> chain_; ///< What is being lowered.
    Guard guard_;                        ///< When the steps being added run.
    std::vector<Buffer> buffers_;
    std::vector<PendingStep> steps_;
    std::map<std::string, int> readersLeft_; ///< By weight.
    std::map<Value, Slot> slots_;
    std::map<Value, std::shared_ptr<TensorView>> openValues_;
    std::map<NodeId, SavedForBackward> leftovers_;
    std::map<Condition, std::size_t> flags_;
    std::map<NodeId, Slot> outputs_;
};

} // namespace ty
