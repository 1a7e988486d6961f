#pragma once

#include "engine/study/comparison_parts.h"

namespace ty {

/// A model against which changed copies are timed, on fixed inputs. It keeps its packed weights, so a copy
/// packs only what it changed.
class Baseline {
public:
    Baseline(const Graph& graph, const RunSettings& settings, NamedInputs inputs);

    double latencyNs() const { return latencyNs_; }

    /// The copies run on so many threads from now on. The model itself keeps its own.
    void setThreadsOfCopies(int threads) { options_.settings.threads = threads; }

    /// One round, which is good to a few percent.
    TimedRound time(const Graph& changed, double seconds) const;
    Comparison compare(const Graph& changed, double seconds) const;

    /// From the steps that changed, so that a saving far below the noise of a whole run still shows.
    double savedNs(const Graph& changed, double seconds) const;

private:
    Variant variantOf(const Graph& graph) const;

    SessionOptions options_;
    Variant model_;
    Session session_;
    double latencyNs_ = 0;
};

} // namespace ty
