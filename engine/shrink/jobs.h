#pragma once

#include "engine/prune/cut.h"
#include "engine/study/jobs.h"
#include "engine/train/judge.h"

/// The jobs that make a model smaller. Each runJob throws Error.
namespace ty {

/// Makes cuts, with importance and refitting from the data, or else from the samples that the Inputs store.
struct CutJob {
    StudiedModel model;
    DataSource data;
    std::vector<Cut> cuts;
    double seconds = 3; ///< For learning from the data, and as much again for judging and for timing.
    bool isJudged = false;
};

struct CutResult {
    Graph graph;                      ///< Its nodes keep their ids.
    std::optional<Verdict> verdict;   ///< Only if it is judged, and there is data.
    std::optional<Comparison> timing; ///< Only if it is judged.
};

/// Makes each cut that the model offers on a copy, and measures it.
struct SurveyJob {
    StudiedModel model;
    DataSource data;
    double seconds = 60;
};

struct CutTrial {
    Cut cut;
    Texts nodes; ///< Those that lose most by it.
    double savedNs = 0;
    std::int64_t savedBytes = 0;
    double harm = 0; ///< As Verdict::divergence, without any recovery.
    Drop drop;

    /// Infinite for a cut that saves no time.
    double harmPerMs() const;
};

struct Survey {
    double latencyNs = 0;
    Measure measure{};
    std::int64_t samples = 0;     ///< On which each cut was judged.
    std::vector<CutTrial> trials; ///< The least harm for each millisecond comes first.
    std::int64_t untried = 0;     ///< The cuts for which there was no time.
};

enum class Means : std::uint8_t { Prune, Blocks, LowRank, Input, Int8 };
inline constexpr std::array<std::string_view, 5> meansNames{"prune", "blocks", "low-rank", "input", "int8"};

struct Budget {
    double speedup = 2;
    double maxDrop = 1;        ///< In points.
    std::int64_t maxBytes = 0; ///< Of the weights. Zero for no limit.
};

struct ShrinkJob {
    StudiedModel model;
    DataSource data;
    Budget budget;
    double minutes = 10;
    std::vector<Means> only; ///< Empty for all.
    bool recovers = true;    ///< Whether candidates are fine-tuned, with the original as teacher.
};

/// A model that the search found. The first is the original.
struct Candidate {
    std::string title;
    Graph graph;
    Texts changes; ///< One sentence for each, against the original.
    bool isInt8 = false;
    bool isOnOneThread = false; ///< It is timed on one, whatever the original has.
    double latencyNs = 0;
    double speedup = 1;
    double speedupInF32 = 1; ///< What the cuts alone give.
    double flops = 0;
    std::int64_t bytes = 0;
    Verdict verdict; ///< On the samples that guide the search.
};

struct ShrinkObserver : JobObserver {
    std::function<void(const Candidate&)> found = [](const Candidate& /*candidate*/) {};
};

struct ShrinkResult {
    Budget budget;
    std::vector<Candidate> candidates;
    /// The one with the least loss that meets the budget, or else the fastest that keeps its loss.
    std::size_t best = 0;
    Verdict verdict;     ///< The best one's, on samples that the search never saw.
    Comparison timing;   ///< The best one against the original, timed afresh.
    std::string timedOn; ///< The shapes of the inputs.
    double seconds = 0;

    double speedup() const { return 1 / timing.time.ratio; }
    bool meetsBudget() const;

    /// Whether the budget is met, the figures, and which gains hold only in this engine.
    Texts describe() const;
};

CutResult runJob(const CutJob& job, const JobObserver& observer);
Survey runJob(const SurveyJob& job, const JobObserver& observer);
ShrinkResult runJob(const ShrinkJob& job, const ShrinkObserver& observer);

/// These return the JSON formats that docs/shrinking.md documents. Scripts depend on them.
Json toJson(const CutResult& result);
Json toJson(const Survey& survey);
Json toJson(const ShrinkResult& result);

} // namespace ty
