#pragma once

#include "engine/core/progress.h"
#include "engine/io/document/graph_json.h"
#include "engine/quantise/calibration_data.h"
#include "engine/session/session.h"
#include "engine/train/agreement.h"

namespace ty {

struct QuantiseChoices {
    Texts keptInF32; ///< Nodes, or whole modules, by name.

    /// Whether matrix products find their input's range in each run. If empty, they do in a model with
    /// attention.
    std::optional<bool> productsAreDynamic;
    int largestWeightStep = 127;
};

enum class LayerForm : std::uint8_t { Static, Dynamic, Kept, Unreached };

/// Errors are the root mean square of the difference from f32, over that of f32.
struct QuantisedLayer {
    std::string name;
    LayerForm form{};
    std::optional<double> ownError; ///< If it alone were int8.
};

struct OutputAgreement {
    std::string name;
    std::optional<double> leastCosine; ///< Over the runs. Empty if it could not be compared in all.
    Agreement agreement;
};

/// What quantising did, and what it costs in accuracy.
struct QuantisationReport {
    std::vector<QuantisedLayer> layers;
    std::map<std::string, double> nodeErrors; ///< With all that is upstream in int8 too.
    std::vector<OutputAgreement> outputs;
    std::array<std::int64_t, 2> weightBytes{};
    int weightBits = 8;
    std::int64_t calibrationRuns = 0;
    std::int64_t heldOutRuns = 0; ///< Without any, errors are measured on the calibration's.

    /// Over all outputs. Empty if any could not be compared.
    std::optional<double> leastCosine() const;
    Texts describe() const;
};

struct Quantisation {
    Graph graph; ///< In ONNX's QDQ form.
    QuantisationReport report;
};

/// There must be at least one run. Throws Error.
Quantisation quantise(const Graph& graph, RunSettings settings, const std::vector<NamedInputs>& runs,
                      const QuantiseChoices& choices, const Progress& progress = {});

/// Gives each of the report's outputs its agreement with the original, over all these runs.
void measureAgreement(Quantisation& result, const Graph& original, RunSettings settings,
                      const SampleRuns& runs, const Progress& progress = {});

/// "static", "dynamic", "f32" or "unreached".
std::string_view nameOf(LayerForm form);

/// The form that docs/precision.md promises to scripts.
Json toJson(const QuantisationReport& report);

} // namespace ty
