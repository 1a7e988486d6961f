#pragma once

#include "engine/core/os/files.h"
#include "engine/debug/capture.h"
#include "engine/model/model.h"
#include "engine/profile/history.h"

/// The `.tyrec` format. docs/recordings.md describes it. Errors name the cause, but not the file.
namespace ty {

inline constexpr std::string_view recordingExtension = ".tyrec";
inline constexpr int recordingVersion = 1;

struct RecordedTensor {
    TensorRef tensorRef;
    std::optional<Tensor> tensor; ///< Empty if the value was dead, or could not be computed.
};

/// Everything that the window shows of a live run.
struct Recording {
    Model model;
    LiveSettings settings;
    PlanFacts plan;
    Profile profile; ///< Its steps correspond to those of `plan`.
    std::optional<Ceilings> ceilings;
    std::deque<Moment> history;

    /// The sample that was shown. The members after it belong to this sample.
    std::int64_t sample = 0;
    RunTrace path;
    std::vector<OutputSummary> outputs;
    std::vector<RecordedTensor> pins;
    SampleFacts sampleFacts;

    /// Not stored. It is for a model whose weights have been dropped, since its roles can then not be found.
    std::optional<NodeRoles> roles;

    std::string title; ///< Not stored. It says what was measured, for times that were not read from a file.

    ProfileReport report() const;
};

void writeRecording(const Path& path, const Recording& recording);
Recording readRecording(const Path& path);

} // namespace ty
