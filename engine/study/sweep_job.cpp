#include "engine/study/job_inputs.h"

#include <algorithm>

namespace ty {
namespace {

/// Holds a sweep's model and data, and times its points.
class PointTimer {
public:
    PointTimer(const SweepJob& job, const JobObserver& observer)
        : secondsPerPass_(job.seconds / sweepPasses) {
        const std::optional<DataPart> tested =
            testedPartOf(job.data, job.model, DataPurpose::Scoring, observer);
        model_ = variantOf(job.model, tested);
        if (tested)
            grade_ = graderFor(*tested, job.data);
    }

    const Graph& graph() const { return model_.graph; }

    void addPass(const std::vector<SweepAxis>& axes, SweepPoint& point) const {
        measurePoint(model_, axes, secondsPerPass_, grade_, point);
    }

private:
    Variant model_;
    Grader grade_;
    double secondsPerPass_;
};

auto instructionSetAxisOf(const std::vector<SweepAxis>& axes) {
    return std::ranges::find(axes, SweepKind::InstructionSet, &SweepAxis::kind);
}

} // namespace

Sweep runJob(const SweepPassJob& pass, const JobObserver& observer) {
    const PointTimer timer(pass.job, observer);
    Sweep sweep = pass.soFar;
    const auto axis = instructionSetAxisOf(sweep.axes) - sweep.axes.cbegin();
    for (SweepPoint& point : sweep.points) {
        if (point.values.at(axis) == pass.instructionSet)
            timer.addPass(sweep.axes, point);
    }
    return sweep;
}

Sweep runJob(const SweepJob& job, const JobObserver& observer,
             const std::function<Sweep(const SweepPassJob&)>& runElsewhere) {
    const PointTimer timer(job, observer);
    Sweep sweep = planSweep(timer.graph(), job.axes);
    const auto capped = instructionSetAxisOf(job.axes);
    const std::size_t parts = capped != job.axes.end() ? capped->values.size() : sweep.points.size();
    for (std::size_t done = 0; done < sweepPasses * parts; ++done) {
        observer.progress(static_cast<double>(done) / static_cast<double>(sweepPasses * parts));
        if (capped == job.axes.end()) {
            timer.addPass(sweep.axes, sweep.points[done % parts]);
            continue;
        }
        const std::string& instructionSet = capped->values[done % parts];
        sweep = withErrorContext(std::format("the pass for {} failed", instructionSet),
                                 [&] { return runElsewhere({job, sweep, instructionSet}); });
    }
    observer.progress(1);
    if (std::ranges::all_of(sweep.points, [](const SweepPoint& point) { return point.latenciesNs.empty(); }))
        fail("no point could be run: {}", sweep.points.front().error);
    return sweep;
}

} // namespace ty
