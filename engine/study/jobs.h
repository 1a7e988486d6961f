#pragma once

#include "engine/data/data_set.h"
#include "engine/quantise/quantisation.h"
#include "engine/study/comparison.h"
#include "engine/study/sweep.h"
#include "engine/train/judge.h"

/// Each study is described by a job, which is plain data, and returns a typed result. The commands run a job
/// in their own process, and the window runs it in a worker. Each runJob throws Error.
namespace ty {

/// Receives a job's progress and notes while it runs.
struct JobObserver {
    Progress progress = [](double /*done*/) {};
    /// Gets sentences that say what was chosen on the caller's behalf.
    std::function<void(const Texts&)> notes = [](const Texts& /*notes*/) {};
};

struct StudiedModel {
    Graph graph;
    RunSettings settings;
    InputChoices inputs;
};

struct CompareJob {
    Both<StudiedModel> models;
    DataSource data;
    double seconds = ComparisonChoices().seconds;
    double tolerance = ComparisonChoices().tolerance;
};

struct SweepJob {
    StudiedModel model;
    DataSource data; ///< Labelled data adds each point's accuracy.
    std::vector<SweepAxis> axes;
    double seconds = 1; ///< For each point, over all its passes.
};

/// One more pass over a sweep's points of one instruction set, for a process that is capped to that set.
struct SweepPassJob {
    SweepJob job;
    Sweep soFar;
    std::string instructionSet;
};

struct QuantiseJob {
    StudiedModel model;
    DataSource data; ///< If empty, calibration uses the samples that the Inputs store.
    Texts keptInF32;
    std::optional<bool> productsAreDynamic;
    std::optional<std::size_t> mostSamples;
    int weightBits = 0; ///< 7 or 8 for int8, or 4 for blocks. Zero chooses the int8 that suits this CPU.
    double seconds = 2; ///< For timing both models.
    std::int64_t contextLength = 0; ///< Set for a model that writes text.
    bool correctsBias = true;
    bool isOnlyWhereFaster = true; ///< Whether the layers that int8 slows down stay in f32.
    std::optional<double> maxDrop; ///< In points. As many layers stay in f32 as this needs.
    double minutes = 2;            ///< The limit on the search for those layers.
};

struct QuantiseResult {
    Quantisation quantised;
    Comparison timing;
    std::optional<Both<double>> accuracies; ///< Empty without labels that suit the model.
    std::optional<Verdict> verdict; ///< For a job with a maxDrop, on samples that the choice never saw.
    bool missesBudget = false;

    Texts describe() const;
};

Comparison runJob(const CompareJob& job, const JobObserver& observer);
QuantiseResult runJob(const QuantiseJob& job, const JobObserver& observer);
Sweep runJob(const SweepPassJob& pass, const JobObserver& observer);

/// A process can cap its instruction set only once, so a sweep over instruction sets hands each pass to
/// `runElsewhere`.
Sweep runJob(const SweepJob& job, const JobObserver& observer,
             const std::function<Sweep(const SweepPassJob&)>& runElsewhere);

/// Returns the JSON format that docs/precision.md documents. Scripts depend on it.
Json toJson(const QuantiseResult& result);

} // namespace ty
