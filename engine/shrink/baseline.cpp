#include "engine/shrink/baseline.h"

#include "engine/backends/cpu/device.h"
#include "engine/passes/autodiff/training.h"
#include "engine/study/job_inputs.h"
#include <cmath>

namespace ty {

Baseline::Baseline(const Graph& graph, const RunSettings& settings, NamedInputs inputs)
    : options_{.settings = settings,
               .inputs = {.tensors = std::move(inputs)},
               .sharedBackend = cpu::makeBackend()},
      model_(variantOf(graph)),
      session_(model_.graph, model_.options),
      latencyNs_(time(graph, 0.1).costs[0].latencyNs) {}

Variant Baseline::variantOf(const Graph& graph) const {
    Variant variant = variantOn(graph, options_.settings, options_.inputs.tensors);
    variant.options.sharedBackend = options_.sharedBackend;
    leaveTrainingMode(variant.graph);
    return variant;
}

TimedRound Baseline::time(const Graph& changed, double seconds) const {
    return timeRound({model_, variantOf(changed)}, 0, std::llround(seconds * 1e9));
}

Comparison Baseline::compare(const Graph& changed, double seconds) const {
    return compareLatencies({model_, variantOf(changed)}, seconds, {});
}

double Baseline::savedNs(const Graph& changed, double seconds) const {
    const TimedRound round = time(changed, seconds);
    const Both<const Graph*> graphs{&model_.graph, &changed};
    Both<double> sameNs{};
    Both<double> changedNs{};
    for (const int side : {0, 1}) {
        for (const auto& [id, timing] : round.timings[side]) {
            // A Module or a Loop has the time of its body, whose nodes count already.
            if (!graphs[side]->contains(id) || graphs[side]->node(id).hasBody())
                continue;
            const auto twin = round.timings[1 - side].find(id);
            const bool isSame = twin != round.timings[1 - side].end() && twin->second.flops == timing.flops &&
                                twin->second.heldBytes == timing.heldBytes;
            (isSame ? sameNs : changedNs)[side] += timing.medianNs;
        }
    }
    const double wholeNs = sameNs[0] + changedNs[0];
    if (sameNs[0] < wholeNs / 2)
        return latencyNs_ * (1 - round.ratio);
    return latencyNs_ * (changedNs[0] - changedNs[1] * sameNs[0] / sameNs[1]) / wholeNs;
}

} // namespace ty
