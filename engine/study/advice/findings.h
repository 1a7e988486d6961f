#pragma once

#include "engine/study/advice/advice.h"
#include "engine/study/advice/graph_editor.h"

namespace ty::advising {

using Steps = std::vector<const StepProfile*>;

/// What the rules look at, and the advice that they have given so far.
class Findings {
public:
    Findings(const Graph& graph, const RunSettings& settings, const Profile& profile);

    const Graph& graph() const { return editor_.graph(); }
    const GraphEditor& editor() const { return editor_; }
    const RunSettings& settings() const { return settings_; }

    /// The forward steps that ran.
    const Steps& steps() const { return steps_; }
    const StepProfile& stepOf(const StepSource& source) const { return profile_.steps.at(source.step); }
    const Node& leaderOf(const StepProfile& step) const { return graph().node(step.info.nodes.front()); }

    /// The time of a step, or of all steps, in an average run. Both are in nanoseconds.
    double timeOf(const StepProfile& step) const;
    double runNs() const { return runNs_; }

    /// Adds the step's time and its first node to the advice.
    void charge(Advice& advice, const StepProfile& step) const;

    /// Whether enough time is at stake. Other advice is dropped.
    bool matters(const Advice& advice) const;
    void add(const Advice& advice);

    /// Adds the advice with the rewrite that fits most of these steps' time as its remedy, if any fits.
    /// Among equals the first wins.
    void add(Advice advice, const Steps& steps, std::initializer_list<Rewrite> rewrites);

    std::vector<Advice> ranked() &&;

private:
    GraphEditor editor_;
    const RunSettings& settings_;
    const Profile& profile_;
    Steps steps_;
    double runNs_ = 0;
    std::vector<Advice> advice_;
};

} // namespace ty::advising
