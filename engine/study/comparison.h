#pragma once

#include "engine/core/progress.h"
#include "engine/io/document/graph_json.h"
#include "engine/session/session.h"
#include "engine/study/time_ratio.h"
#include "engine/train/agreement.h"

namespace ty {

/// A model with how it is to be run.
struct Variant {
    Graph graph;
    SessionOptions options;
};

/// Of the baseline, and then of the other.
template <class T>
using Both = std::array<T, 2>;

/// Of a whole model, or of the steps that one node leads.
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
    std::optional<TimeRatio> time; ///< Empty unless it leads a step in both.
    std::optional<double> error;   ///< The largest of its values'.
};

struct ValueComparison {
    std::string name;
    std::string node;
    std::optional<double> error; ///< The largest difference, over the baseline's largest magnitude.
    std::optional<double> cosine;
    std::string whyNot;  ///< Why there is no error.
    Agreement agreement; ///< Of an output.
};

struct Comparison {
    Both<Cost> costs;
    TimeRatio time;
    std::string method; ///< How the times were taken.
    std::vector<NodeComparison> nodes;
    std::vector<ValueComparison> outputs;
    std::optional<ValueComparison> firstDivergence;
    std::int64_t comparedValues = 0; ///< Inner ones, by name.
    std::int64_t unmatchedValues = 0;
    Texts notCompared; ///< A sentence each.

    /// Over all outputs. Empty if any could not be compared.
    std::optional<double> largestError() const;
};

struct ComparisonChoices {
    double seconds = 4;
    double tolerance = 1e-4; ///< A value with a larger error has diverged.
    std::optional<SampleRuns>
        data; ///< For the baseline's inputs. Without, values are compared on its samples.
};

/// The second gets the baseline's inputs. Throws Error, saying which of them is at fault.
Comparison compareModels(Both<Variant> models, const ComparisonChoices& choices,
                         const Progress& progress = {});

/// Only the totals, each model on its own inputs.
Comparison compareLatencies(const Both<Variant>& models, double seconds, const Progress& progress);

/// Of what `profile --json` writes. Throws Error.
Comparison compareProfiles(const Both<Json>& profiles);

/// The second graph's nodes in order, and then those that only the first has. Costs are left at zero.
std::vector<NodeComparison> compareNodes(const Graph& before, const Graph& after);

/// "same", "changed", "added" or "removed".
std::string_view nameOf(NodeChange change);

/// The form that docs/what-if.md promises to scripts.
Json toJson(const Comparison& comparison);

} // namespace ty
