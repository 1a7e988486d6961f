#pragma once

#include "engine/study/comparison.h"
#include "engine/train/evaluation.h"

namespace ty {

enum class SweepKind : std::uint8_t { InstructionSet, Threads, Batch, Dimension, Tunable, Precision };

struct SweepAxis {
    SweepKind kind{};
    std::string name; ///< Of the dimension or the tunable, or else of the kind.
    Texts values;
};

struct SweepPoint {
    Texts values;                    ///< One for each axis.
    std::vector<double> latenciesNs; ///< One for each pass.
    std::int64_t batch = 1;
    std::int64_t bytes = 0;
    std::optional<double> accuracy;
    bool hasFreshWeights = false; ///< A tunable resized trained ones.
    bool isEmulated = false;      ///< Its precision is, so its time says nothing of a CPU that has it.
    std::string error;            ///< Why it has no figures.

    double latencyNs() const { return medianOf(latenciesNs); }
    std::string remark() const { return hasFreshWeights ? "needs retraining" : isEmulated ? "emulated" : ""; }
    double samplesPerSecond() const { return static_cast<double>(batch) / latencyNs() * 1e9; }
};

struct Sweep {
    std::vector<SweepAxis> axes;
    std::vector<SweepPoint> points;
};

/// "1,250" or "8.42", for samples a second.
std::string formatRate(double rate);

/// All points are timed so many times over, so that a slow spell of the machine spoils no one of them.
inline constexpr int sweepPasses = 3;

/// Every combination, with nothing measured. Throws Error for a name or a value that the graph cannot take.
Sweep planSweep(const Graph& graph, std::vector<SweepAxis> axes);

/// Gives the accuracy of a model under some settings, at a batch size.
using Grader = std::function<std::optional<double>(const Variant&, std::int64_t batch)>;

/// Adds one pass to the point, or else its error. The instruction set is for the caller to have capped.
void measurePoint(Variant model, const std::vector<SweepAxis>& axes, double seconds, const Grader& grade,
                  SweepPoint& point);

/// The forms that docs/what-if.md promises to scripts.
Json toJson(const Sweep& sweep);

std::string toCsv(const Sweep& sweep);

} // namespace ty
