#pragma once

#include "engine/profile/report.h"
#include "engine/session/feed.h"

namespace ty {

enum class BackendKind : std::uint8_t {
    OneDnn,    ///< Folded and fused, on oneDNN wherever it has a primitive.
    Reference, ///< Node by node on portable kernels. It judges the other.
};

struct RunSettings {
    BackendKind backend = BackendKind::OneDnn;
    int threads = 0; ///< 0 means all cores.
    bool operator==(const RunSettings&) const = default;
};

/// The cores that this process may use.
int availableThreads();
Machine describeMachine();

/// The value with this imported name, or the output of the node with this name, or "node:port".
Value findValue(const Graph& graph, const std::string& name);

struct SessionOptions {
    RunSettings settings;
    InputChoices inputs;
    std::vector<Value> taps; ///< Inner values to append to the outputs.

    /// Runs every valid node and leaves out the rest. Otherwise only what the outputs need runs, and
    /// an error in that is thrown.
    bool asFarAsValid = false;

    /// Sessions that are given the same one share their packed weights.
    std::shared_ptr<Backend> sharedBackend;
};

/// A model compiled for its inputs, ready to run and to be measured. Errors are thrown as Error.
class Session {
public:
    struct Output {
        NodeId node{};
        std::string name;
    };

    Session(Graph graph, const SessionOptions& options);

    void run(std::size_t sample = 0, RunTrace* trace = nullptr);

    /// In order, and taps last.
    const std::vector<Output>& outputs() const { return outputs_; }

    /// Of the latest run. Throws for an output that it left dead.
    Tensor output(std::size_t index) const { return plan_->output(outputs_.at(index).node).copy(); }

    /// Runs until the times have settled, and returns how often.
    std::int64_t warmUp(std::int64_t budgetNs);

    /// Alternates runs without and with step timers, stepping through the samples, until there are
    /// `runs` of each or the time is spent. There is at least one of each.
    Samples measure(std::int64_t runs, std::int64_t budgetNs);

    /// One run of each kind on this sample, after one that wakes the threads and fills the caches.
    Samples measureOnce(std::size_t sample);

    /// Warms up and measures. Each limit applies if it is positive.
    ProfileReport profile(std::int64_t runs, double seconds);

    const Plan& plan() const { return *plan_; }
    const Feed& feed() const { return feed_; }
    std::int64_t compileNs() const { return compileNs_; }

    /// What is wrong with the graph at these concrete shapes.
    const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

private:
    std::int64_t timeRun(std::size_t sample, RunTrace* trace);

    BackendKind backendKind_;
    int threads_;
    Feed feed_;
    std::vector<Output> outputs_;
    std::vector<Diagnostic> diagnostics_;
    std::unique_ptr<Plan> plan_;
    std::int64_t compileNs_ = 0;
    std::size_t nextSample_ = 0;
};

} // namespace ty
