#pragma once

#include "engine/core/progress.h"
#include "engine/io/document/graph_json.h"
#include "engine/quantise/calibration_data.h"
#include "engine/session/session.h"
#include "engine/train/agreement.h"

namespace ty {

struct QuantiseChoices {
    Texts keptInF32; ///< Nodes, or whole modules, by name. Those that the graph marks are kept too.

    /// Whether matrix multiplications use dynamic quantisation, finding their input's range in each run. If
    /// unset, they do so in a model with attention.
    std::optional<bool> productsAreDynamic;
    int largestQuantisedWeight = 127;
    bool correctsBias = true;
};

/// The default choices, with weights of as many bits as this CPU multiplies exactly.
QuantiseChoices choicesForThisCpu();

enum class LayerForm : std::uint8_t { Static, Dynamic, Kept, Unreached, BlocksOf4, BlocksOf8, Rows };

inline bool isInt8(LayerForm form) {
    return form == LayerForm::Static || form == LayerForm::Dynamic || form == LayerForm::Rows;
}

/// Why a measurement left a layer in f32.
enum class KeptFor : std::uint8_t { Accuracy, Speed };

/// By the layers' names.
using KeptLayers = std::map<std::string, KeptFor>;

/// Errors are relative: the root mean square of the difference from f32, divided by that of the f32 values.
struct QuantisedLayer {
    std::string name;
    LayerForm form{};
    std::optional<double> ownError; ///< The error if only this layer were int8.
};

struct OutputAgreement {
    std::string name;
    /// The lowest cosine similarity over the runs. Empty if any run could not be compared.
    std::optional<double> leastCosine;
    Agreement agreement;
};

/// How well a language model predicts a text, before quantising and after.
struct TextScores {
    std::int64_t tokens = 0; ///< Those that were predicted.
    std::array<double, 2> perplexities{};
    double topTokenAgreement = 0; ///< The fraction of them for which both have the same likeliest token.
};

/// What quantising did, and what it costs in accuracy.
struct QuantisationReport {
    std::vector<QuantisedLayer> layers;
    /// Each node's accumulated error, with the layers before it in int8 too.
    std::map<std::string, double> nodeErrors;
    std::vector<OutputAgreement> outputs;
    std::array<std::int64_t, 2> weightBytes{};
    int weightBits = 8;
    std::int64_t calibrationRuns = 0;
    std::int64_t heldOutRuns = 0; ///< If zero, errors are measured on the calibration runs.
    std::optional<TextScores> text;
    KeptLayers kept; ///< Without the layers that the user keeps.

    /// The lowest cosine similarity of any output. Empty if an output could not be compared.
    std::optional<double> leastCosine() const;
    Texts describe() const;
};

struct Quantisation {
    Graph graph; ///< In ONNX's QDQ form, or with block-quantised layers.
    QuantisationReport report;
};

/// Calibrates on all the runs and converts, and measures nothing. There must be at least one run. Throws
/// Error.
Graph toInt8(const Graph& graph, RunSettings settings, const std::vector<NamedInputs>& runs,
             const QuantiseChoices& choices, const Progress& progress = {});

class CalibratedModel;

/// Chooses more layers to leave in f32.
using LayerChooser = std::function<KeptLayers(const CalibratedModel&, const Progress&)>;

/// As toInt8(), but it holds some runs out, and measures the errors on those.
Quantisation quantise(const Graph& graph, RunSettings settings, const std::vector<NamedInputs>& runs,
                      const QuantiseChoices& choices, const Progress& progress = {},
                      const LayerChooser& choose = {});

/// Compares fully optimised sessions, so that the errors are those that a user would see.
std::vector<OutputAgreement> compareOutputs(const Graph& reference, const Graph& quantised,
                                            const RunSettings& settings, std::span<const NamedInputs> runs);

std::int64_t weightBytesOf(const Graph& graph);

/// Gives each of the report's outputs its agreement with the original, over all these runs.
void measureAgreement(Quantisation& result, const Graph& original, RunSettings settings,
                      const SampleRuns& runs, const Progress& progress = {});

/// "static", "dynamic", "f32", "unreached", "4-bit", "8-bit" or "rows".
std::string_view nameOf(LayerForm form);

/// "accuracy" or "speed".
std::string_view nameOf(KeptFor reason);

/// Returns the JSON format that docs/precision.md documents. Scripts depend on it.
Json toJson(const QuantisationReport& report);

} // namespace ty
