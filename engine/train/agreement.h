#pragma once

#include "engine/data/sample_runs.h"
#include "engine/io/document/graph_json.h"
#include "engine/train/class_scores.h"

namespace ty {

/// A sample for which two models predict different classes.
struct Flip {
    std::string sample;
    std::string before; ///< A class's name, or its number.
    std::string after;
    std::int64_t index = -1; ///< As RunSample has it.
};

/// How often two models predict the same top class on one output. An answer is one prediction: a sample has
/// one, or one for each of its tokens or pixels.
struct Agreement {
    static constexpr std::size_t mostFlipsKept = 1'000;

    std::int64_t samples = 0;
    std::int64_t answers = 0;
    std::int64_t same = 0;
    std::int64_t flippedSamples = 0;
    std::vector<Flip> flips; ///< The first differing answer of each flipped sample, up to mostFlipsKept.

    /// The fraction of answers that agree. Empty for an output that holds no classes.
    std::optional<double> share() const;

    /// A sentence with the share, and a line for each of the first few flips.
    Texts describe(const std::string& output) const;
};

/// Adds the agreement's fields to the JSON object of an output.
void addToJson(Json& output, const Agreement& agreement);

class AgreementCounter {
public:
    /// `graph` is the baseline model, and `output` is one of its Output nodes.
    AgreementCounter(const Graph& graph, NodeId output);

    void add(const Tensor& before, const Tensor& after, const SampleRun& run);
    const Agreement& agreement() const { return agreement_; }
    const ClassScores& scores() const { return scores_; }

private:
    Graph graph_;
    NodeId output_;
    ClassScores scores_;
    Agreement agreement_;
};

} // namespace ty
