#pragma once

#include "engine/study/comparison.h"

namespace ty {

/// What an edit changes, apart from the time.
enum class RemedyReach : std::uint8_t {
    Settings,   ///< Only how this engine runs the model.
    Model,      ///< The exported model too.
    Retraining, ///< That, and some weights start afresh.
};

struct Remedy {
    std::string title;
    RemedyReach reach = RemedyReach::Settings;

    /// For the graph that was profiled. Parameters that it sizes are left to be fitted.
    std::function<void(Graph&, RunSettings&)> apply;
};

struct Advice {
    std::string rule;
    std::string title;
    std::string reason;
    double atStakeNs = 0; ///< The most that a run could gain. Only trying tells how much it does.
    std::vector<NodeId> nodes;
    std::optional<Remedy> remedy;
};

/// From a profile of this graph under these settings. The most time at stake comes first.
std::vector<Advice> adviseOn(const Graph& graph, const RunSettings& settings, const Profile& profile);

/// A sentence.
std::string_view describe(RemedyReach reach);

} // namespace ty
