#pragma once

#include "engine/study/advice/remedy_trial.h"

namespace ty {

/// What a remedy changes, besides the run time.
enum class RemedyReach : std::uint8_t {
    Settings,   ///< Only how this engine runs the model.
    Model,      ///< The exported model too. The outputs that it keeps differ only by rounding.
    Inference,  ///< Like Model, but it would train differently.
    Interface,  ///< The order of an output's axes.
    Answers,    ///< The values of the outputs.
    Retraining, ///< Those values, in a way that fine-tuning can make up for.
};

struct Remedy {
    std::string title;
    RemedyReach reach = RemedyReach::Settings;

    /// Edits the graph that was profiled, or one that other remedies have edited since. Throws Error.
    std::function<void(Graph&, RunSettings&)> apply;
    std::vector<NodeId> nodes; ///< Those that it is applied to.

    /// Equal for remedies that make the same edit, as those of two rules may. They share one trial.
    using Key = std::pair<std::string, std::vector<NodeId>>;
    Key key() const { return {title, nodes}; }

    /// "Remedy: Use one thread. It changes only…"
    std::string describe() const;
};

struct Advice {
    std::string rule;
    std::string title;
    std::string reason;
    /// What the user can do where there is no remedy, or it turns out slower.
    std::string suggestion;
    /// An upper bound on the time saved per run. Only a measurement gives the real gain.
    double atStakeNs = 0;
    std::vector<NodeId> nodes;
    std::optional<Remedy> remedy;

    /// Whether there is a remedy that its trial, if it has had one, does not speak against.
    bool offersRemedy(const std::optional<RemedyTrial>& trial) const {
        return remedy && (!trial || trial->upholdsRemedy());
    }

    /// The remedy if it is offered, and otherwise the suggestion.
    std::string describeAction(const std::optional<RemedyTrial>& trial) const;
};

/// `profile` must come from this graph and these settings. The advice with the largest possible gain is
/// first.
std::vector<Advice> adviseOn(const Graph& graph, const RunSettings& settings, const Profile& profile);

/// The word for it in reports.
std::string_view nameOf(RemedyReach reach);

} // namespace ty
