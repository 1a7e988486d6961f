#pragma once

#include "engine/data/data_set.h"
#include "engine/formats/json.h"

/// What is kept of one training. docs/experiments.md describes the file.
namespace ty {

inline constexpr int runVersion = 1;

using NamedValues = std::map<std::string, std::string>;

enum class RunState : std::uint8_t {
    Unfinished, ///< It is waiting, running, or can be resumed.
    Finished,
    StoppedEarly, ///< A search gave it up as weak.
    OverBudget,   ///< A search found it too slow to train.
    Failed,
};

/// How well a model does on some samples. A classifier has an accuracy, and any other model a loss. Where a
/// student is tested without labels, the accuracy is its agreement with the teacher.
struct Score {
    std::optional<double> accuracy;
    std::optional<double> loss;

    /// Larger is better. Empty if nothing was measured.
    std::optional<double> merit() const;

    /// "91.25%", or "0.0312"
    std::string describe() const;
};

struct EpochScores {
    Score training;
    Score heldOut;
    double seconds = 0;
};

/// What inference costs, measured while the program that measured it was not training.
struct RunCosts {
    double latencyNs = 0;
    std::int64_t parameters = 0;
    std::int64_t bytes = 0;
    std::string machine;
};

struct RunRecord {
    std::string id;
    double startSeconds = 0; ///< Since 1970.
    RunState state = RunState::Unfinished;
    std::string error;
    NamedValues settings; ///< The document's named settings.
    NamedValues options;  ///< By the names of trainingOptions().
    std::uint64_t seed = 0;
    DataSource data;
    std::string fingerprint;
    Path teacher; ///< Empty if it learnt from labels.
    std::int64_t stepsPerEpoch = 1;
    std::int64_t steps = 0;
    std::vector<EpochScores> epochs; ///< Only whole ones.
    std::int64_t bestEpoch = 0;      ///< From 1. Zero until an epoch has ended.
    std::optional<RunCosts> costs;

    /// In a search, the held-out samples are the validation part, and only the winner has a `test`.
    std::string search;
    std::int64_t variant = 0;
    Score test;

    // The store fills these in. They are not in the record's file.
    std::string name;
    bool isRunning = false;

    /// The held-out score of the best epoch.
    Score best() const;
    std::int64_t plannedEpochs() const;
    const std::string& title() const { return name.empty() ? id : name; }

    /// "running", "waiting", "finished", "stopped early" and so on.
    std::string_view describeState() const;
};

/// Ten hexadecimal digits that follow from `seed`.
std::string idFrom(std::string_view seed);
std::string newId();
bool isId(std::string_view text);
double secondsNow();

Json toJson(const DataSource& data);
DataSource dataSourceFromJson(const Json& json);

Json toJson(const RunRecord& run);

/// Throws Error.
RunRecord runFromJson(const Json& json);

/// Reads one of our JSON files. Throws Error, naming it, unless it is of this format and a known version.
void readStoredJson(const Path& path, std::string_view format, int version,
                    const std::function<void(const Json&)>& read);
void writeStoredJson(const Path& path, const Json& json);

inline constexpr std::string_view runFormat = "tensoryard-run";

} // namespace ty
