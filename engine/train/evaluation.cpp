#include "engine/train/evaluation.h"

#include "engine/core/stopwatch.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

constexpr std::size_t mostSamplesListed = 64;

void tally(Evaluation& result, const Task& task, const Tensor& scores, const Batch& batch,
           std::span<const std::int64_t> samples) {
    std::vector<std::pair<std::int64_t, std::int64_t>> verdicts;
    task.judge(scores, true, batch,
               [&](std::int64_t truth, std::int64_t guess) { verdicts.emplace_back(truth, guess); });
    for (std::size_t line = 0; line < verdicts.size(); ++line) {
        Confusion& cell = result.confusion[verdicts[line]];
        const std::int64_t sample = samples[line * samples.size() / verdicts.size()];
        ++cell.count;
        if (cell.firstSamples.empty() ||
            (cell.firstSamples.size() < mostSamplesListed && cell.firstSamples.back() != sample))
            cell.firstSamples.push_back(sample);
    }
}

double accuracyOf(const Evaluation& result) {
    double right = 0;
    double all = 0;
    for (const auto& [classes, cell] : result.confusion) {
        right += classes.first == classes.second ? static_cast<double>(cell.count) : 0;
        all += static_cast<double>(cell.count);
    }
    return right / all;
}

} // namespace

Evaluation evaluate(const Task& task, const BatchMaker& batches, std::int64_t batch,
                    const SessionOptions& options, const Progress& progress) {
    const std::span all(batches.part().samples);
    Evaluation result{std::ssize(all),
                      task.graph().nodesOf("Switch").empty() ? std::min(batch, std::ssize(all)) : 1};
    std::optional<Session> session;
    double totalLoss = 0;
    for (std::int64_t first = 0; first < result.samples; first += result.batch) {
        const std::span samples = all.subspan(first, std::min(result.batch, result.samples - first));
        const bool isFull = std::ssize(samples) == result.batch;
        const Batch values = batches.make(samples);
        const InputValues inputs = task.valuesOf(values);
        if (!session || !isFull)
            session.emplace(task.openInference(values, options)).run();
        const Stopwatch clock;
        session->run(inputs);
        result.meanLatencyNs += isFull ? static_cast<double>(clock.elapsedNs()) : 0;
        for (const Branch& branch : session->plan().route())
            result.branches[branch.node].at(branch.port) += std::ssize(samples);
        const Tensor output = session->output(0);
        for (std::int64_t at = 0; at < output.size(); ++at) {
            if (std::isnan(output.at(at)))
                fail("{}: the model gives NaN for it",
                     batches.part().inputs[0].placeOf(samples[at * std::ssize(samples) / output.size()]));
        }
        if (task.classifies())
            tally(result, task, output, values, samples);
        else
            totalLoss += output.at(0) * static_cast<double>(samples.size());
        if (progress)
            progress(static_cast<double>(first + std::ssize(samples)) / static_cast<double>(result.samples));
    }
    const std::int64_t fullBatches = result.samples / result.batch;
    result.meanLatencyNs /= static_cast<double>(fullBatches);
    if (task.classifies())
        result.accuracy = accuracyOf(result);
    else
        result.loss = totalLoss / static_cast<double>(result.samples);
    return result;
}

} // namespace ty
