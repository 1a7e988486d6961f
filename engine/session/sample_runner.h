#pragma once

#include "engine/session/session.h"

namespace ty {

/// A rewritten graph as a model of its own, whose nodes name none that are gone.
Graph standingForThemselves(Graph graph);

/// Runs one graph on inputs whose shapes may change from run to run.
class SampleRunner {
public:
    using ValueVisitor = std::function<void(const ObservedValue&)>;

    SampleRunner(Graph graph, SessionOptions options);

    /// Only an unfused session has values to show.
    const Session& run(const NamedInputs& inputs, const ValueVisitor& visit = {});

private:
    Graph graph_;
    SessionOptions options_;
    std::unique_ptr<Session> session_;
};

} // namespace ty
