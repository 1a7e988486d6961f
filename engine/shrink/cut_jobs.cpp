#include "engine/ops/builtin.h"
#include "engine/shrink/baseline.h"
#include "engine/shrink/survey.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

RunSettings inInference(RunSettings settings) {
    settings.phase = Phase::Inference;
    return settings;
}

} // namespace

CutResult runJob(const CutJob& job, const JobObserver& observer) {
    const Graph& graph = job.model.graph;
    const RunSettings settings = inInference(job.model.settings);
    Cutter cutter(graph, builtinOperators());
    cutter.shapedBy(job.cuts); // A wrong cut is refused before any data is read.
    std::optional<DataParts> parts;
    if (!job.data.path.empty())
        parts = splitData(job.data, withDims(graph, job.model.inputs.dims), observer);
    if (parts || storesSamples(graph))
        cutter.measure(job.cuts, parts ? parts->fittingRuns(graph) : runsOf(graph, {}), settings,
                       job.seconds);
    else
        observer.notes({"without data, the weights alone choose what goes, and no layer is refitted"});
    CutResult result{cutter.with(job.cuts)};
    observer.progress(job.isJudged ? 0.4 : 1);
    if (!job.isJudged)
        return result;

    SessionOptions options{settings, job.model.inputs};
    if (parts)
        options.inputs.tensors = parts->typicalInputs(graph);
    result.timing =
        compareLatencies({Variant{graph, options}, Variant{result.graph, options}}, job.seconds, {});
    observer.progress(0.7);
    if (parts) {
        const double affordable = job.seconds * 1e9 / result.timing->costs[0].latencyNs;
        result.verdict = Judge(graph, settings, parts->heldOut, job.data)
                             .judge(result.graph, std::llround(std::max(affordable, 100.0)));
    }
    observer.progress(1);
    return result;
}

Survey runJob(const SurveyJob& job, const JobObserver& observer) {
    using enum CutKind;
    const Graph graph = withDims(job.model.graph, job.model.inputs.dims);
    const DataParts parts = splitData(job.data, graph, observer);
    Cutter cutter(graph, builtinOperators());
    Survey survey = surveyCuts(cutter, parts, inInference(job.model.settings),
                               {{Channels, Head, Block, Layer, LowRank, Input}, job.seconds, job.data},
                               observer.progress);
    observer.progress(1);
    return survey;
}

} // namespace ty
