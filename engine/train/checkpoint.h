#pragma once

#include "engine/formats/safetensors.h"
#include "engine/io/document/graph_json.h"
#include "engine/runtime/step.h"
#include "engine/runtime/training_state.h"

namespace ty {

inline constexpr int checkpointVersion = 1;

/// The metrics of one epoch. Its training loss and accuracy are means over its steps, during which the
/// weights changed.
struct Epoch {
    std::int64_t samples = 0;
    double totalLoss = 0;
    std::int64_t judged = 0; ///< The number of predictions that were compared with a label.
    std::int64_t right = 0;
    double seconds = 0; ///< Excludes the time of the test.
    std::optional<double> testAccuracy;
    std::optional<double> testLoss;

    /// By node name: what each loss added to `totalLoss`, where there are several, and the rows that each
    /// Switch routed.
    std::map<std::string, double> lossParts;
    std::map<std::string, PortCounts> branches;

    /// With several processes, their mean time in communication, and the part of it in which they did not
    /// compute.
    double communicationSeconds = 0;
    double exposedSeconds = 0;

    std::optional<double> testAgreement; ///< With a teacher, where the test part has no labels.

    void add(const Epoch& part);
    double loss() const { return totalLoss / static_cast<double>(samples); }
    std::optional<double> accuracy() const;
};

struct TrainingHistory {
    std::vector<double> losses; ///< One for each step that is done.
    std::vector<Epoch> epochs;  ///< The last may be unfinished.
};

/// The setting of a run whose model was fitted to its table. Any other run takes the table as it is.
inline constexpr auto fittedTableSetting = "fitted table";

/// Everything needed to resume training exactly where it stopped. docs/documents.md describes the file.
struct Checkpoint {
    /// The settings that a resumed run must match, keyed by command-line flag.
    std::map<std::string, std::string> settings;
    TrainingHistory history;
    NamedTensors tensors;
    /// Its weights are the parameters of a PyTorch module, rather than the tensors that the exporter stored.
    bool hasModuleParameters = false;
};

/// Without `withMoments`, they hold the weights but cannot resume the optimiser.
NamedTensors tensorsOf(const TrainingState& state, bool withMoments = true);

/// Throws Error unless the tensors match this graph's weights.
void restoreTensors(TrainingState& state, const NamedTensors& tensors, const Graph& graph);

/// Whether the run trained a weight of `exported` that `restored` has split, or dropped as a tied copy. The
/// first release made such runs, and only the exported graph can take all their weights.
bool needsExportedWeights(const Checkpoint& checkpoint, const Graph& restored, const Graph& exported);

/// Clears the doubt on each weight that the checkpoint's run has trained, since that run has settled it.
void settleDoubts(Graph& graph, const Checkpoint& checkpoint);

/// Writing and reading throw Error, naming the file. An interrupted write leaves the old file intact. A new
/// file takes the permissions of the file `model`.
void writeCheckpoint(const Path& path, const Checkpoint& checkpoint, const Path& model = {});
Checkpoint readCheckpoint(const Path& path);

/// Reads only each step's loss.
std::vector<double> readLosses(const Path& checkpoint);

/// Throws Error if a newer version of Tensoryard wrote the file, so that it is not silently overwritten.
void refuseNewerCheckpoint(const Path& path);

Json epochToJson(const Epoch& epoch);

} // namespace ty
