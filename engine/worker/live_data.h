#pragma once

#include "engine/data/batches.h"
#include "engine/debug/capture.h"

namespace ty {

/// Samples of a data set, held in memory for a live run. If they are too many, it holds evenly spread ones.
class LiveData {
public:
    static constexpr std::size_t maxRuns = 2'048;
    static constexpr std::size_t maxBytes = std::size_t{128} << 20;

    /// Holds nothing if the settings name no data, or the model has no Input that leads anywhere yet. Most
    /// edits keep what is in memory. Throws Error.
    void follow(const Graph& graph, const LiveSettings& settings);

    const std::vector<NamedInputs>& runs() const { return runs_; }
    const std::vector<std::int64_t>& firstSamples() const { return firstSamples_; }
    const StreamSizes& sizes() const { return survey_.sizes(); }

    /// The name and the shapes of a run, which may be counted round the data more than once.
    SampleFacts factsOf(std::int64_t sample) const;

    /// The card of a run's first sample.
    SampleCard cardOf(std::size_t run) const;

    /// The label of a run's first sample, if it has one that is a single number.
    std::optional<double> labelOf(std::size_t run) const;

    /// The data's class names, or else the model's.
    const Texts& classes() const { return classes_; }

    /// Says what is used of the data, for the user.
    const Assumptions& notes() const { return notes_; }

private:
    /// Everything that decides what is read, and how it is prepared.
    struct Origin {
        DataReference data;
        std::int64_t reloads = 0;
        std::vector<Node> inputs;
        std::vector<Attributes> outputs; ///< They name the classes and the label.

        bool operator==(const Origin&) const = default;
    };

    bool feedsAllOf(const Graph& graph) const;
    void open(const Graph& graph, const DataReference& reference);
    void hold(const std::vector<std::int64_t>& chosen);

    Origin origin_;
    std::vector<std::int64_t> chosen_;
    std::vector<Node> inputs_;
    DataSet data_;
    Texts classes_;
    std::optional<BatchMaker> batches_;
    std::vector<NamedInputs> runs_;
    std::vector<std::int64_t> firstSamples_; ///< For each run.
    Texts names_;
    StreamSurvey survey_;
    Assumptions notes_;
};

} // namespace ty
