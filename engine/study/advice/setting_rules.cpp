// The rules whose remedy is a run setting.

#include "engine/core/os/process_limits.h"
#include "engine/study/advice/rules.h"

namespace ty::advising {

void findWhatIsSwitchedOff(Findings& findings) {
    const Texts off = findings.settings().optimisations.namesOfThoseOff();
    const bool isReference = findings.settings().backend == BackendKind::Reference;
    if (!isReference && off.empty())
        return;
    const auto restore = [](Graph&, RunSettings& settings) {
        settings = {.threads = settings.threads, .phase = settings.phase, .precision = settings.precision};
    };
    findings.add(
        {.rule = "switched-off",
         .title = isReference ? "The reference back end is running it" : "Optimisations are switched off",
         .reason = isReference ? "It runs each node on a portable kernel, to judge the fast kernels by."
                               : "It runs without " + join(off, ", ") + ".",
         .suggestion = "Switch the optimisations on one at a time, and compare each with a baseline.",
         .atStakeNs = findings.runNs(),
         .remedy = Remedy{"Use every optimisation", RemedyReach::Settings, restore}});
}

void findTinySteps(Findings& findings) {
    constexpr double leastSharedNs = 20e3;
    const int threads = findings.settings().threads > 0 ? findings.settings().threads : defaultThreads();
    Advice advice{.rule = "tiny-steps",
                  .title = "Its steps are too small for " + formatCount(threads, "thread"),
                  .reason = "Most of the time is in steps of under 20 µs. For threads to meet and pass their "
                            "results to each other takes several.",
                  .suggestion = "Run a larger batch, or several requests at once. Sweep measures both.",
                  .remedy = Remedy{"Use one thread", RemedyReach::Settings,
                                   [](Graph&, RunSettings& settings) { settings.threads = 1; }}};
    for (const StepProfile* step : findings.steps())
        advice.atStakeNs += step->time.medianNs < leastSharedNs ? findings.timeOf(*step) : 0;
    if (threads > 1 && advice.atStakeNs > findings.runNs() / 2)
        findings.add(advice);
}

void findInt8Candidates(Findings& findings) {
    constexpr double leastFlops = 1e7;
    const RunSettings& now = findings.settings();
    if (now.precision != Precision::F32 || now.backend != BackendKind::OneDnn ||
        now.phase != Phase::Inference)
        return;
    Advice advice{
        .rule = "wide-arithmetic",
        .title = "The layers multiply in f32",
        .reason = "In int8 one instruction does up to four times the work, and the weights take a quarter of "
                  "the memory. The setting finds ranges as it runs. Quantise calibrates them beforehand, "
                  "which is faster, and gives a model to export.",
        .suggestion = "Quantise the model with some of its data, so that no run has to find ranges.",
        .remedy = Remedy{"Multiply in int8", RemedyReach::Settings,
                         [](Graph&, RunSettings& settings) { settings.precision = Precision::Int8; }}};
    for (const StepProfile* step : findings.steps()) {
        const StepInfo& info = step->info;
        if ((info.kind == "convolution" || info.kind == "matmul") && info.element == "f32" &&
            info.weightBytes > 0 && info.flops >= leastFlops)
            advice.atStakeNs += 0.75 * findings.timeOf(*step);
    }
    findings.add(advice);
}

} // namespace ty::advising
