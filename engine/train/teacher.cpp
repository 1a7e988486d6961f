#include "engine/train/teacher.h"

#include "engine/data/model_needs.h"
#include "engine/train/judge.h"
#include "engine/train/teacher_answers.h"
#include "engine/train/trainer.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ty {
namespace {

constexpr std::int64_t mostHeldOut = 1'000;

/// A short training gains more from many small steps than from the speed of large ones.
std::int64_t batchFor(double affordableSamples) {
    constexpr double wantedSteps = 1'000;
    return static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(std::clamp(affordableSamples / wantedSteps, 16.0, 64.0))));
}

/// The student is checked twice, and each check may take about a fiftieth of the time.
std::int64_t checkedSamplesFor(double affordableSamples) {
    return std::llround(std::clamp(affordableSamples / 50, 64.0, double{mostHeldOut}));
}

/// A small batch costs a plan of its own, and its noisy gradient counts as much as any other. The samples
/// all stay if too few would be left.
DataPart withoutSmallBatches(DataPart part, const std::vector<Node>& inputs, std::int64_t batch) {
    const BatchMaker batches(part, inputs);
    const std::int64_t least = batches.hasOneShape() ? batch : batch / 2;
    std::vector<std::int64_t> kept;
    for (const std::vector<std::int64_t>& samples : batches.group(part.samples, batch)) {
        if (std::ssize(samples) >= least)
            kept.insert(kept.end(), samples.begin(), samples.end());
    }
    if (2 * kept.size() > part.samples.size())
        part.samples = std::move(kept);
    return part;
}

} // namespace

Teacher::Teacher(const Graph& original, RunSettings settings, DataPart training, const DataSource& source)
    : original_(original),
      settings_(settings),
      training_{std::move(training.inputs), {}, shuffled(std::move(training.samples), "teacher")},
      source_(source) {}

Teacher::Teacher(Teacher&&) noexcept = default;
Teacher& Teacher::operator=(Teacher&&) noexcept = default;
Teacher::~Teacher() = default;

void Teacher::prepare() {
    std::vector<std::int64_t>& samples = training_.samples;
    if (samples.size() < 2)
        fail("teaching needs at least 2 samples, since some are held out");
    answers_ = std::make_shared<TeacherAnswers>(original_, settings_, training_, source_);
    const auto held = samples.end() - std::clamp<std::int64_t>(std::ssize(samples) / 20, 1, mostHeldOut);
    judge_ =
        std::make_unique<Judge>(original_, settings_, DataPart{training_.inputs, {}, {held, samples.end()}});
    samples.erase(held, samples.end());
}

std::unique_ptr<Trainer> Teacher::trainerFor(const Graph& student, std::int64_t batch) const {
    const DataSet data{withoutSmallBatches(training_, dataInputsOf(student), batch)};
    TrainingSettings settings{
        .run = settings_, .batch = batch, .seed = students_, .schedule = RateSchedule::Auto};
    return std::make_unique<Trainer>(Task(student, source_.choices.loss), data, settings, nullptr, answers_);
}

Graph Teacher::trained(const Graph& student, std::int64_t batch, const std::function<double()>& secondsLeft) {
    std::unique_ptr<Trainer> trainer;
    try {
        trainer = trainerFor(student, batch);
    } catch (const Error&) {
        // Some models work only at the batch that they were made for, and some samples are a batch already.
        trainer = trainerFor(student, fixedBatchOf(dataInputsOf(student).front()).value_or(1));
    }
    Graph graph = student;
    try {
        const double all = secondsLeft();
        double left = all;
        while (left > 0) {
            trainer->setShareDone(1 - left / all);
            trainer->step();
            left = secondsLeft();
        }
        trainer->applyTo(graph);
    } catch (const Divergence&) {
        return student;
    }
    return graph;
}

Graph Teacher::teach(const Graph& student, double seconds, const Progress& progress) {
    const Stopwatch clock;
    const auto elapsed = [&] { return clock.elapsedSeconds(); };
    if (!judge_)
        prepare();
    ++students_;
    const double affordable = seconds / answers_->secondsPerSample();
    const std::int64_t checked = checkedSamplesFor(affordable);
    const double checkBegan = elapsed();
    const double before = judge_->judge(student, checked).divergence;
    const double end = seconds - (elapsed() - checkBegan);
    if (before == 0 || elapsed() >= end)
        return student;
    Graph taught = trained(student, batchFor(affordable), [&] {
        if (progress)
            progress(std::min(elapsed() / seconds, 1.0));
        return end - elapsed();
    });
    if (judge_->judge(taught, checked).divergence < before)
        return taught;
    // A few samples hold most of the divergence, so a short check can hide a real gain.
    constexpr std::int64_t leastToReject = 400;
    const auto divergenceOf = [&](const Graph& graph) {
        return judge_->judge(graph, leastToReject).divergence;
    };
    return checked < leastToReject && divergenceOf(taught) < divergenceOf(student) ? taught : student;
}

} // namespace ty
