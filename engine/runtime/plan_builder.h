#pragma once

#include "engine/runtime/context.h"

#include <any>

namespace ty {

/// What a forward primitive saves for its backward primitive, besides the node's outputs.
struct SavedForBackward {
    std::any description; ///< Private to the back end. A native kernel has none.
    std::map<int, Slot> slots;
};

/// Binds one section of a program to the sizes that a context has reached: it runs the shape rules, and
/// offers the nodes to the back end, which uses the public functions to add its steps. No pass runs, and
/// packed weights are found in the back end's cache.
class PlanBuilder {
public:
    static std::shared_ptr<Plan> build(Context& context, std::size_t section);

    const Optimisations& optimisations() const { return settings_.optimisations; }

    /// Whether other sizes are likely to follow, so that a kernel which is slow to make would not pay.
    bool hasOpenSizes() const { return hasOpenSizes_; }

    /// What an input port reads, in the layout that its producer chose. A view is copied first.
    Slot input(const Node& node, int port);

    /// As input(), but a view is not copied. It is for steps that can read views, or that convert their input
    /// anyway.
    Slot inputInCurrentLayout(const Node& node, int port);

    /// Null unless the slot is the same in every run.
    const Tensor* constantIn(const Slot& slot) const { return plan_->buffers[slot.buffer].constant.get(); }

    /// Adds a buffer that holds this tensor in every run, and returns its index.
    std::size_t addConstant(std::shared_ptr<const Tensor> tensor);
    /// The same for weights from the back end's cache, which the program keeps for the sizes to come.
    std::size_t addPacked(std::shared_ptr<const Tensor> packed);
    /// A slot for weights that the program holds anyway, so that they do not count as the plan's memory.
    Slot weightSlot(const Tensor& weights);
    /// Keeps something else that the back end derived from weights, if other sizes may need it.
    void keepForOtherSizes(std::shared_ptr<const void> derived) const;
    Slot allocate(ElementType element, Extents extents, LayoutPtr layout);
    /// Allocates and defines a node's result.
    Slot allocateOutput(Value value, LayoutPtr layout = nullptr);

    /// Starts a step for the node, with its kind set and its inputs converted to row-major order.
    StepDraft draftOf(const NodeContext& context, std::string_view impl);

    /// Adds a reorder, unless the slot has that layout already, or an earlier reorder to it is sure to have
    /// run.
    Slot convert(const Slot& slot, const LayoutPtr& layout);

    /// The step runs under the guard of the nodes being lowered, and is charged to them.
    void addStep(StepDraft draft);
    void define(Value value, Slot slot);

    /// Null unless only Concats read the node's first result.
    const NodeContext* lastConcatOf(const Node& node) const;
    /// The memory for a later node's result, of which several steps write parts. The first call allocates it.
    Slot defineInParts(Value value, LayoutPtr layout);
    std::optional<Slot> findDefined(Value value) { return valueOf(value).slot; }

    /// Keyed by the forward node. Entries do not carry over from one section to the next.
    std::map<NodeId, SavedForBackward>& savedForBackward() { return savedForBackward_; }

private:
    struct Conversion {
        Guard guard;
        Slot from;
        Slot to;
    };

    /// A node at these sizes. Without a context or a failure, it is dead.
    struct BoundNode {
        std::optional<NodeContext> context;
        std::string failure;                   ///< Why the node is wrong, should its branch be taken.
        std::optional<std::size_t> fusedAfter; ///< Among the section's nodes.
        bool hasFollower = false;
    };

    struct BoundValue {
        std::optional<ValueFacts> facts; ///< Empty if it is dead, or only a run tells its shape.
        std::optional<Slot> slot;
        std::optional<std::size_t> lastConcat; ///< Among the section's nodes.
        bool hasOtherReaders = false;
    };

    PlanBuilder(Context& context, std::size_t section);

    // In sizing.cpp.
    void importValues();
    void sizeNode(std::size_t index);
    std::optional<NodeContext> contextOf(const ProgramNode& node) const;
    std::vector<ValueFacts> resultsOf(const ProgramNode& node, const NodeContext& context);
    void checkAgainstProgram(const ProgramNode& node, const std::vector<ValueFacts>& results);

    void noteReaders(std::size_t index);
    void lowerChainEndingAt(std::size_t index);
    void lowerPrefix(std::span<const NodeContext> chain);
    void releaseWeights();
    void lowerBuiltIn(const NodeContext& context);
    void lowerPortable(const NodeContext& context);
    void lowerView(const NodeContext& context);
    void lowerFailure(const ProgramNode& node, const std::string& failure);

    // In stateful_steps.cpp.
    void lowerOpenKernel(const NodeContext& context);
    void lowerLoop(const NodeContext& context);
    void lowerRandomSeed(const NodeContext& context);
    void lowerStatisticUpdate(const NodeContext& context);
    void lowerVariable(const NodeContext& context);
    void lowerWeightUpdate(const NodeContext& context);
    /// The training variable of the weight that is bound to input 0.
    Variable& variableOf(const NodeContext& context);
    /// The crossings that receive results whose shapes only a run tells.
    std::vector<std::size_t> openCrossingsOf(const ProgramNode& node) const;

    // In routing.cpp.
    void lowerInput(const Node& node);
    void lowerOutput(const NodeContext& context);
    void lowerSwitch(const NodeContext& context);
    void lowerJoin(const NodeContext& context);
    void exportResults(const ProgramNode& node);

    /// Makes the step that was added last a Switch's.
    void markAsSwitch(Plan::Routing routing);
    Flags flagsOfPorts(const Node& switchNode) const;

    // In row_routing.cpp.
    void lowerRouteRows(const NodeContext& context);
    void lowerJoinRows(const NodeContext& context);

    // In observing.cpp.
    void addObservation(const ProgramNode& node);

    BoundValue& valueOf(Value value) { return values_[program_.nodeOf(value.node).firstValue + value.port]; }
    const Slot& slotOf(BoundValue& value);
    Slot constantSlot(const Tensor& tensor);
    const Tensor& weightAt(std::size_t index) const;
    std::size_t addBuffer(Plan::Buffer buffer);
    void layOutArena();

    Context& context_;
    const Program& program_;
    const ProgramSettings& settings_;
    const Section& section_;
    bool hasOpenSizes_;
    SymbolValues symbols_;
    std::shared_ptr<Plan> plan_ = std::make_shared<Plan>();

    std::vector<BoundNode> nodes_;
    std::vector<BoundValue> values_;
    std::vector<NodeContext> contexts_;     ///< The present chain. Its memory serves the next one too.
    std::span<const NodeContext> chain_;    ///< The nodes being lowered.
    std::vector<const ProgramNode*> links_; ///< The same nodes in the program.
    const Guard* guard_ = nullptr;          ///< The guard of the steps being added.
    std::vector<bool> isUsed_;              ///< By buffer: a step reads it, or it holds a node's result.
    std::multimap<std::size_t, Conversion> conversions_; ///< By the buffer that they read.
    std::map<NodeId, SavedForBackward> savedForBackward_;
};

} // namespace ty
