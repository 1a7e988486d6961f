#pragma once

#include "engine/analysis/analysis.h"
#include "engine/runtime/backend.h"
#include "engine/runtime/input_types.h"
#include "engine/runtime/training_state.h"
#include "engine/target/optimisations.h"
#include "engine/target/precision.h"

#include <mutex>

namespace ty {

class LoopBody;

/// The data for each Input node.
using InputValues = std::map<NodeId, Tensor>;

/// Indices into a context's flags, one for each condition of a guard.
using Flags = std::vector<std::size_t>;

/// What a program shares with the programs of its Loops' bodies.
struct ProgramSettings {
    const Registry& registry;
    std::shared_ptr<Backend> backend; ///< Without one, nothing is optimised and every kernel is portable.
    std::shared_ptr<TrainingState> training;
    std::map<NodeId, std::string> names; ///< The names of the user's nodes.
    bool isUnfused = false;              ///< Every node keeps its own results, and an observer is shown them.
    Optimisations optimisations;
    LayerArithmetic arithmetic;
};

/// What an input port reads.
struct ProgramOperand {
    enum class Kind : std::uint8_t { Absent, Weight, Value };
    Kind kind = Kind::Absent;
    std::size_t index = 0; ///< Among the program's weights, or the section's values.
};

/// A node with all that binding needs to know of it, looked up in advance.
struct ProgramNode {
    const Node* node = nullptr;
    const Operator* definition = nullptr;
    const NodeFacts* facts = nullptr; ///< At open sizes.
    std::vector<ProgramOperand> operands;
    ProgramOperand gate;
    std::size_t firstValue = 0;            ///< Its results' place among the section's values.
    std::optional<std::size_t> fusedAfter; ///< Among the section's nodes.
    std::optional<std::size_t>
        twinValue;               ///< The first value of an earlier node that binds to the same types.
    bool isEvaluated = false;    ///< Its results follow from sizes alone, so binding computes them.
    bool hasOpenResults = false; ///< Only running it tells their shapes.
    std::shared_ptr<const LoopBody> body;
};

/// A value that enters or leaves a section. A context holds a ValueRef for each crossing of its program.
struct CrossingUse {
    std::size_t crossing = 0;
    bool needsData = false;    ///< Otherwise only its type or its liveness matters.
    bool decidesSizes = false; ///< The section is bound again for each new content.

    /// Set for an import that is bound by this type's expressions, because it may not exist yet when its
    /// reader is bound, or has rows that its reader need not count.
    const TensorType* expected = nullptr;
};

/// The nodes whose shapes all follow from what is known when the first of them starts. A program has one
/// section, one more for each size in a row that only a run tells, and one for each branch that has its own
/// rows.
struct Section {
    std::size_t stage = 0;
    std::vector<ProgramNode> nodes;
    std::vector<std::size_t> segmentEnds;            ///< Among its nodes.
    std::vector<CrossingUse> imports;                ///< These are the section's first values.
    std::vector<std::optional<CrossingUse>> exports; ///< One entry for each of the section's values.

    /// Among the program's row counts: those that its plans depend on, and the others that its imports have.
    /// The section is skipped while one of its own is zero.
    std::vector<std::size_t> rowCounts;
    std::vector<std::size_t> otherRowCounts;
};

/// A stretch of a section's nodes. A run leaves a section for a branch and comes back to it, so that a layer
/// and its gradient share one plan.
struct Segment {
    std::size_t section = 0;
    std::size_t index = 0; ///< Among the section's segments.
};

/// A graph after every pass, with its sizes still open. It is immutable, so threads share it, each with a
/// Context of its own.
class Program {
public:
    /// Runs the passes. `graph` has no errors and no Modules. If it is a Loop's body, `loop` is that Loop.
    Program(Graph graph, std::shared_ptr<const ProgramSettings> settings, NodeId loop = topLevel);
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;

    const ProgramSettings& settings() const { return *settings_; }
    NodeId loop() const { return loop_; }
    /// Its weights are in weights() instead.
    const Graph& graph() const { return graph_; }
    const Analysis& analysis() const { return analysis_; }
    const std::vector<Section>& sections() const { return sections_; }
    const std::vector<Segment>& segments() const { return segments_; }
    const ProgramNode& nodeOf(NodeId id) const { return *nodes_.at(id); }

    /// The Input nodes, whose values are the first crossings.
    const std::vector<NodeId>& inputs() const { return inputs_; }
    const InputTypes& inputTypes() const { return inputTypes_; }
    std::size_t crossingCount() const { return crossingCount_; }
    /// Empty unless the node is one of the program's Inputs or Outputs.
    std::optional<std::size_t> crossingOf(NodeId interface) const;

    std::size_t flagCount() const { return flags_.size(); }
    std::size_t flagOf(const Condition& condition) const { return flags_.at(condition); }
    Flags flagsOf(const Guard& guard) const;

    /// The symbols for the numbers of rows that its Switches send each way, in ascending order.
    const std::vector<Dim>& rowCounts() const { return rowCounts_; }
    std::optional<std::size_t> findRowCount(const Dim& symbol) const;

    struct StoredWeight {
        std::optional<Tensor> tensor;
        int readers = 0;
    };
    const std::vector<StoredWeight>& weights() const { return weights_; }

    /// For a program that one context has to itself: that context can then free each weight once it is
    /// packed.
    std::vector<StoredWeight> takeWeights() { return std::move(weights_); }

    /// Keeps packed weights for as long as the program lives, so that other sizes find them in the back end.
    void keep(std::shared_ptr<const void> packed) const;

private:
    friend class Partition;

    std::shared_ptr<const ProgramSettings> settings_;
    NodeId loop_;
    Graph graph_;
    Analysis analysis_;
    std::vector<Section> sections_;
    std::vector<Segment> segments_;
    std::vector<Dim> rowCounts_;
    std::unordered_map<NodeId, const ProgramNode*> nodes_;
    std::vector<NodeId> inputs_;
    InputTypes inputTypes_;
    std::size_t crossingCount_ = 0;
    std::unordered_map<NodeId, std::size_t> interfaces_;
    std::map<Condition, std::size_t> flags_;
    std::vector<StoredWeight> weights_;

    mutable std::mutex keptMutex_;
    mutable std::set<std::shared_ptr<const void>> kept_;
};

/// Gives an Input node one type, whatever its attributes say.
void fixInputType(Graph& graph, NodeId input, const TensorType& type);

} // namespace ty
