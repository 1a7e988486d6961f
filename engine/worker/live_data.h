#pragma once

#include "engine/debug/capture.h"

namespace ty {

/// The leading samples of a data set, held in memory for a live run.
class LiveData {
public:
    static constexpr std::size_t maxRuns = 2'048;
    static constexpr std::size_t maxBytes = std::size_t{128} << 20;

    /// Holds nothing if the settings name no data. Most edits keep what is in memory. Throws Error.
    void follow(const Graph& graph, const LiveSettings& settings);

    const std::vector<NamedInputs>& runs() const { return runs_; }
    const StreamSizes& sizes() const { return survey_.sizes(); }

    /// The name and the shapes of a run, which may be counted round the data more than once.
    SampleFacts factsOf(std::int64_t sample) const;

    /// Says what is used of the data, for the user.
    const Assumptions& notes() const { return notes_; }

private:
    /// Everything that decides what is read, and how it is prepared.
    struct Origin {
        Path path;
        std::int64_t reloads = 0;
        std::vector<Node> inputs;
        bool operator==(const Origin&) const = default;
    };

    bool feedsAllOf(const Graph& graph) const;
    void read(const Graph& graph, const Path& path);

    Origin origin_;
    std::vector<NamedInputs> runs_;
    Texts names_;
    StreamSurvey survey_;
    Assumptions notes_;
};

} // namespace ty
