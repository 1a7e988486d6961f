#pragma once

#include "engine/core/progress.h"
#include "engine/io/document/graph_json.h"
#include "engine/session/session.h"
#include "engine/study/time_ratio.h"
#include "engine/train/agreement.h"

namespace ty {

/// A model together with the options that it runs with.
struct Variant {
    Graph graph;
    SessionOptions options;
};

/// A pair: index 0 is for the baseline, and index 1 for the other model.
template <class T>
using Both = std::array<T, 2>;

/// The cost of a whole model, or of the steps whose first node is one given node.
struct Cost {
    double latencyNs = 0;
    double flops = 0;
    std::int64_t bytes = 0;
};

enum class NodeChange : std::uint8_t { Same, Changed, Added, Removed };

struct NodeComparison {
    std::string name;
    NodeChange change = NodeChange::Same;
    std::string detail; ///< "filters 32 → 64"
    Both<Cost> costs;
    std::optional<TimeRatio> time; ///< Empty unless the node is the first node of a step in both models.
    std::optional<double> error;   ///< The largest error among the node's outputs.
};

struct ValueComparison {
    std::string name;
    std::string node;
    std::optional<double> error; ///< The largest difference, divided by the baseline's largest magnitude.
    std::optional<double> cosine;
    std::string whyNot;  ///< Why `error` is empty.
    Agreement agreement; ///< Filled in only for the model's outputs.
};

struct Comparison {
    Both<Cost> costs;
    TimeRatio time;
    std::string method; ///< How the times were taken.
    std::vector<NodeComparison> nodes;
    std::vector<ValueComparison> outputs;
    std::optional<ValueComparison> firstDivergence;
    std::int64_t comparedValues = 0; ///< The number of inner values that were matched by name and compared.
    std::int64_t unmatchedValues = 0;
    Texts notCompared; ///< One sentence for each thing that could not be compared.

    /// The largest error of any output. Empty if an output could not be compared.
    std::optional<double> largestError() const;
};

struct ComparisonChoices {
    double seconds = 4;
    double tolerance = 1e-4; ///< A value with a larger error has diverged.
    /// Data for the baseline's inputs. If empty, values are compared on the baseline's own samples.
    std::optional<SampleRuns> data;
};

/// Compares values and times, giving both models the baseline's inputs. Throws Error, saying which model is
/// at fault.
Comparison compareModels(Both<Variant> models, const ComparisonChoices& choices,
                         const Progress& progress = {});

/// Compares only the total costs, running each model on its own inputs.
Comparison compareLatencies(const Both<Variant>& models, double seconds, const Progress& progress);

/// Compares two profiles in the format that `profile --json` writes. Throws Error.
Comparison compareProfiles(const Both<Json>& profiles);

/// The second graph's nodes in order, and then those that only the first has. Costs are left at zero.
std::vector<NodeComparison> compareNodes(const Graph& before, const Graph& after);

/// "same", "changed", "added" or "removed".
std::string_view nameOf(NodeChange change);

/// Returns the JSON format that docs/what-if.md documents. Scripts depend on it.
Json toJson(const Comparison& comparison);

} // namespace ty
