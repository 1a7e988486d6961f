#pragma once

#include "engine/formats/safetensors.h"
#include "engine/io/document/graph_json.h"
#include "engine/runtime/training_state.h"

namespace ty {

inline constexpr int checkpointVersion = 1;

/// The training figures are means over its steps, while the weights changed.
struct Epoch {
    std::int64_t samples = 0;
    double totalLoss = 0;
    std::int64_t judged = 0; ///< Answers that were right or wrong.
    std::int64_t right = 0;
    double seconds = 0; ///< Without the test.
    std::optional<double> testAccuracy;
    std::optional<double> testLoss;

    void add(const Epoch& part);
    double loss() const { return totalLoss / static_cast<double>(samples); }
    std::optional<double> accuracy() const;
};

struct TrainingHistory {
    std::vector<double> losses; ///< One for each step that is done.
    std::vector<Epoch> epochs;  ///< The last may be unfinished.
};

/// All that a run needs to go on exactly as it would have. docs/documents.md describes its file.
struct Checkpoint {
    std::map<std::string, std::string> settings; ///< Those that a resumed run must share, by their flags.
    TrainingHistory history;
    NamedTensors tensors;
};

NamedTensors tensorsOf(const TrainingState& state);

/// Throws Error unless they are for this graph's weights.
void restoreTensors(TrainingState& state, const NamedTensors& tensors, const Graph& graph);

/// Both throw Error, naming the file. A write that is cut off leaves the old one.
/// A new one takes the permissions of `model`.
void writeCheckpoint(const Path& path, const Checkpoint& checkpoint, const Path& model = {});
Checkpoint readCheckpoint(const Path& path);

/// Throws Error if a newer version wrote what is there, so that it is not replaced unasked.
void refuseNewerCheckpoint(const Path& path);

Json epochToJson(const Epoch& epoch);

} // namespace ty
