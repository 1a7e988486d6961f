#pragma once

#include "engine/data/sample_runs.h"
#include "engine/prune/cut.h"
#include "engine/session/session_options.h"

namespace ty {

/// A number of channels that a layer could keep.
struct NarrowingStep {
    std::int64_t channels = 0;
    double error = 0; ///< The expected relative squared error of the layers that read them.
};

/// Makes cuts in copies of one graph, and keeps what it learns of the graph between them. Errors are thrown
/// as Error.
class Cutter {
public:
    Cutter(Graph graph, const Registry& registry);
    Cutter(Cutter&&) noexcept;
    ~Cutter();

    const Graph& graph() const;

    /// A cut of these kinds for each place that has one. Widths and weights are about halved, to counts that
    /// fill the vector lanes.
    std::vector<Cut> offers(const std::set<CutKind>& kinds) const;

    /// Learns from data what these cuts need. Without this, only the weights tell which channels matter, and
    /// no layer is refitted.
    void measure(std::span<const Cut> cuts, const SampleRuns& runs, const RunSettings& settings,
                 double seconds);

    Graph with(std::span<const Cut> cuts) const;

    /// The same shapes sooner, without the refitting, for a graph that is only timed.
    Graph shapedBy(std::span<const Cut> cuts) const;

    /// The counts that fill the vector lanes, from just below the present one down to the cut's.
    std::vector<NarrowingStep> stepsTo(const Cut& narrowing) const;

    /// Whether each changes what the other was offered for, so that they should not be made together.
    bool interfere(const Cut& one, const Cut& other) const;

    /// The nodes that lose most by a cut.
    std::set<NodeId> nodesOf(const Cut& cut) const;

private:
    class State;
    std::unique_ptr<State> state_;
};

} // namespace ty
