#pragma once

#include "engine/session/session.h"

namespace ty {

/// Clears every node's provenance, so that a rewritten graph refers to no nodes that were removed.
Graph withoutProvenance(Graph graph);

/// Runs one graph on inputs whose sizes may change from run to run. It compiles again only for inputs of
/// another form, such as a table of another length.
class SampleRunner {
public:
    using ValueVisitor = std::function<void(const ObservedValue&)>;

    SampleRunner(Graph graph, SessionOptions options);

    /// `visit` is called for each f32 value, but only if the options ask for an unfused session.
    const Session& run(const NamedInputs& inputs, const ValueVisitor& visit = {});

private:
    Graph graph_;
    SessionOptions options_;
    std::unique_ptr<Session> session_;
};

} // namespace ty
