#pragma once

#include "engine/session/session_options.h"

namespace ty {

struct SessionOutput {
    NodeId node{};
    std::string name;
    bool isGradient = false;
};

/// The program for one phase, with what it takes to read its results.
struct CompiledProgram {
    std::shared_ptr<Program> program;
    std::vector<SessionOutput> outputs;
    std::int64_t compileNs = 0;
    std::uint64_t statisticUpdates = 0; ///< TrainingState::updates at the time of compiling.
    GradientTrail trail;
    std::map<Value, Value> originals; ///< The user's value for each one that dividing rows has moved.
};

/// Adds an Output for an inner value. Its time is charged to the node that gives the value.
NodeId addOutputFor(Graph& graph, Value value, const std::string& name);

/// Turns one graph into a program for each phase. Errors are thrown as Error.
class Compiler {
public:
    /// Does what all phases share: it inlines the modules, and drops the nodes that are not needed or cannot
    /// run. `names` are those of the user's nodes.
    Compiler(Graph graph, std::map<NodeId, std::string> names, const SessionOptions& options);

    /// Enters the phase, adds the backward pass, and runs the passes.
    CompiledProgram compile(const RunSettings& settings, const std::shared_ptr<TrainingState>& training);

    /// The precision that a program gets under these settings.
    Precision precisionUnder(const RunSettings& settings) const;

    /// The graph without Modules or errors, before it enters a phase.
    const Graph& graph() const { return graph_; }
    const std::map<NodeId, std::string>& names() const { return names_; }
    /// Maps one of the user's values to its value in graph(). Only a Module's outputs differ.
    Value inlined(Value value) const { return moved_.contains(value) ? moved_.at(value) : value; }

    /// What is wrong with the graph at its Inputs' shapes.
    const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
    /// Empty unless the gradients that were asked for are sure to be zero.
    const std::string& gradientWarning() const { return gradientWarning_; }

private:
    void adoptGradientRequest(GradientRequest request);
    void dropWhatCannotRun(bool asFarAsValid, const std::set<NodeId>& cutOff);

    Graph graph_;
    std::map<NodeId, std::string> names_;
    bool isUnfused_;
    bool updatesWeights_;
    bool compilesOnce_;
    std::shared_ptr<const Sharding> sharding_;
    std::shared_ptr<Backend> backend_; ///< Null for the reference back end.
    std::map<Value, Value> moved_;
    std::optional<GradientRequest> gradients_;
    Texts gradientNames_;
    std::string gradientWarning_;
    std::vector<Diagnostic> diagnostics_;
};

} // namespace ty
