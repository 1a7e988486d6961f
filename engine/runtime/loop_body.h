#pragma once

#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/runtime/program.h"

namespace ty {

/// A Loop's body as a model of its own, with the programs that it has needed. The first is for the types that
/// the Loop starts with. When a carried value changes a size, the next leaves that size open, so a few serve
/// any number of iterations. Threads may share it.
class LoopBody {
public:
    struct Carried {
        NodeId output{};
        /// Set for a table that the body only appends to, with an Output for each new entry. Such a table
        /// stays outside the body, so that an iteration's cost does not grow with its length.
        std::vector<NodeId> appended;
        bool isKept = false; ///< A reversed Loop needs the value that entered each iteration.
        /// Set in a reversed Loop for a value that stays where it is, and that the body's steps add to.
        bool isTotal = false;
        bool isInPlace =
            false; ///< Its one reader writes the next value over it, as attention does its cache.

        bool staysPut() const { return isTotal || isInPlace; }
    };

    /// An Input that stands for a look at a table that is appended to.
    struct TableRead {
        std::size_t carried = 0;
        std::optional<std::int64_t> position; ///< Empty for the table's length.
    };

    /// In a reversed Loop, an Input that stands for a KeptValue node.
    struct KeptRead {
        std::size_t input = 0;   ///< Among inputs().
        std::size_t carried = 0; ///< Of the forward Loop.
        std::size_t modelPort = 0;
    };

    /// In a reversed Loop, an Input that stands for a KeptEntry node, whose attributes these are.
    struct EntryRead {
        std::size_t input = 0;
        std::size_t tablePort = 0;
        std::int64_t appends = 0;
        std::optional<std::int64_t> position;
        bool isFromEnd = false;
    };

    LoopBody(const Graph& graph, const Analysis& analysis, NodeId loop,
             std::shared_ptr<const ProgramSettings> settings);

    NodeId loop() const { return loop_; }
    /// Set for a reversed Loop: the Loop beside it whose iterations it goes back through.
    std::optional<NodeId> forwardLoop() const { return forwardLoop_; }
    /// Whether it belongs to the backward pass, so that the user's graph does not have it.
    bool isBackward() const { return isBackward_; }
    /// One for each port of the Loop, and then one for each read. Some are not in the programs.
    const std::vector<NodeId>& inputs() const { return inputs_; }
    const std::vector<TableRead>& tableReads() const { return tableReads_; }
    const std::vector<KeptRead>& keptReads() const { return keptReads_; }
    const std::vector<EntryRead>& entryReads() const { return entryReads_; }
    NodeId condition() const { return condition_; }
    const std::vector<Carried>& carried() const { return carried_; }
    const std::vector<NodeId>& collected() const { return collected_; }
    /// The Outputs that the user put inside the body.
    const std::vector<NodeId>& innerOutputs() const { return innerOutputs_; }

    /// Finds or compiles a program. `values` has an entry for each of inputs().
    std::shared_ptr<const Program> programFor(std::span<const ValueRef> values) const;

    /// The type that an iteration on these values would collect. Sizes that only running it could tell are
    /// zero.
    TensorType collectedType(std::size_t index, std::span<const ValueRef> values) const;

private:
    using Types = std::vector<std::optional<TensorType>>;

    void extract(const Graph& graph);
    void takeGradientNodes(const Body& ports);
    void makePorts(const Analysis& analysis, const Body& ports);
    bool isUpdatedInPlace(std::size_t carried, const Analysis& analysis, const Readers& readers) const;
    void findAppending(std::size_t carried, const Analysis& analysis, const Readers& readers);
    Types typesFor(std::span<const ValueRef> values) const;
    Graph withInputTypes(const Types& types) const;

    NodeId loop_;
    std::shared_ptr<const ProgramSettings> settings_;
    std::optional<NodeId> forwardLoop_;
    bool isBackward_;
    Graph graph_;
    std::vector<NodeId> inputs_;
    Types expected_; ///< The inputs' types, as far as the outer program knows them.
    std::vector<TableRead> tableReads_;
    std::vector<KeptRead> keptReads_;
    std::vector<EntryRead> entryReads_;
    NodeId condition_{};
    std::vector<Carried> carried_;
    std::vector<NodeId> collected_;
    std::vector<NodeId> innerOutputs_;

    mutable std::mutex mutex_;
    mutable std::vector<std::pair<InputTypes, std::shared_ptr<const Program>>> programs_;
};

} // namespace ty
