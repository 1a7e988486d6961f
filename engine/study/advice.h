#pragma once

#include "engine/study/comparison.h"

namespace ty {

/// What a remedy changes, besides the run time.
enum class RemedyReach : std::uint8_t {
    Settings,   ///< Only how this engine runs the model.
    Model,      ///< The exported model too.
    Retraining, ///< The exported model too, and some weights are reinitialised.
};

struct Remedy {
    std::string title;
    RemedyReach reach = RemedyReach::Settings;

    /// Edits the graph that was profiled. The caller must then call fitParameters() to resize the weights.
    std::function<void(Graph&, RunSettings&)> apply;
};

struct Advice {
    std::string rule;
    std::string title;
    std::string reason;
    /// An upper bound on the time saved per run. Only a measurement gives the real gain.
    double atStakeNs = 0;
    std::vector<NodeId> nodes;
    std::optional<Remedy> remedy;
};

/// `profile` must come from this graph and these settings. The advice with the largest possible gain is
/// first.
std::vector<Advice> adviseOn(const Graph& graph, const RunSettings& settings, const Profile& profile);

/// Returns a sentence for the user.
std::string_view describe(RemedyReach reach);

} // namespace ty
