#include "engine/prune/grams.h"

#include "engine/core/random.h"
#include "engine/core/stopwatch.h"
#include "engine/passes/autodiff/training.h"
#include "engine/session/sample_runner.h"

namespace ty {
namespace {

constexpr std::size_t leastGramRuns = 8;
constexpr std::size_t mostGramRuns = 8'192;

/// A row is the channels at one pixel or token.
class GramSum {
public:
    void add(const Tensor& value, int axis) {
        const Extents& extents = value.extents();
        const std::int64_t channels = extents[axis];
        const std::int64_t inner = elementCount(std::span(extents).subspan(axis + 1));
        const std::int64_t rows = value.size() / channels;
        const std::span<const float> values = value.values<float>();
        if (waiting_.size() == 0)
            start(channels);
        for (std::int64_t drawn = 0; drawn < std::min(rows, mostRowsPerRun); ++drawn) {
            const std::int64_t row = rows > mostRowsPerRun ? random_.integer(0, rows - 1) : drawn;
            const float* first = &values[row / inner * channels * inner + row % inner];
            waiting_.row(rows_++ % rowsAtOnce) =
                Eigen::RowVectorXf::Map(first, channels, Eigen::InnerStride(inner));
            if (rows_ % rowsAtOnce == 0)
                flush();
        }
    }

    /// Empty if there were no rows, or values that are not finite.
    std::optional<Gram> finish() && {
        flush();
        if (rows_ == 0 || !gram_.squares.allFinite())
            return std::nullopt;
        gram_.squares /= static_cast<float>(rows_);
        gram_.products /= static_cast<float>(rows_);
        const float ridge =
            1e-3F + 0.1F * static_cast<float>(gram_.squares.size()) / static_cast<float>(rows_);
        const float floor = 1e-6F * gram_.squares.mean() + 1e-30F;
        if (gram_.products.size() > 0)
            gram_.products.diagonal().array() += ridge * gram_.squares.array() + floor;
        return std::move(gram_);
    }

private:
    static constexpr std::int64_t rowsAtOnce = 256;
    static constexpr std::int64_t mostRowsPerRun = 64; // Neighbouring pixels say much the same.

    void start(std::int64_t channels) {
        waiting_.setZero(rowsAtOnce, channels);
        gram_.squares.setZero(channels);
        if (channels <= Gram::mostChannels)
            gram_.products.setZero(channels, channels);
    }

    void flush() {
        gram_.squares += waiting_.colwise().squaredNorm().transpose();
        if (gram_.products.size() > 0)
            addTransposedProduct(gram_.products, 1, waiting_, waiting_);
        waiting_.setZero();
    }

    Gram gram_;
    FloatMatrix waiting_;
    std::int64_t rows_ = 0;
    Random random_{"rows"};
};

} // namespace

Grams measureGrams(const ChannelGraph& channels, const std::set<ChannelAxis>& axes, const SampleRuns& runs,
                   RunSettings settings, double seconds) {
    if (axes.empty())
        return {};
    Graph graph = channels.flat();
    leaveTrainingMode(graph);
    settings.phase = Phase::Inference;
    settings.precision = Precision::F32;
    SampleRunner runner(graph, {.settings = settings, .isUnfused = true});
    std::map<ChannelAxis, GramSum> sums;
    const auto add = [&](const ObservedValue& observed) {
        for (auto axis = axes.lower_bound({observed.value});
             axis != axes.end() && axis->source == Source(observed.value); ++axis) {
            if (const Tensor value = observed.toTensor(); value.size() > 0)
                sums[*axis].add(value, axis->axis);
        }
    };
    const Stopwatch clock;
    for (std::size_t run = 0; run < std::min(runs.size(), mostGramRuns) &&
                              (run < leastGramRuns || static_cast<double>(clock.elapsedNs()) < seconds * 1e9);
         ++run)
        runner.run(runs.at(run).inputs, add);
    Grams grams;
    for (auto& [axis, sum] : sums) {
        if (std::optional<Gram> gram = std::move(sum).finish())
            grams.emplace(axis, std::move(*gram));
    }
    return grams;
}

} // namespace ty
