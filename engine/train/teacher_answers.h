#pragma once

#include "engine/data/batches.h"
#include "engine/session/sample_runner.h"

namespace ty {

/// How one of a teacher's outputs is to be matched. An output that ends in a Softmax or a Sigmoid is matched
/// by the scores before that.
struct TaughtOutput {
    std::size_t index = 0; ///< Among the model's Outputs.
    std::string input;     ///< The name under which a student's batch holds the teacher's answers.
    std::string activation;
    Shape shape;
    std::optional<int> classAxis;
    double variance = 1;
};

/// The model as it infers, without Modules and losses. Throws Error unless it has an Output that is wired.
Graph inferenceGraphOf(Graph graph);

/// The Softmax or Sigmoid that gives an Output its value, or null.
const Node* finalActivationOf(const Graph& graph, const Node& output);

/// What a teacher gives for the samples of a data set. Each answer is computed when it is first needed.
/// Errors are thrown as Error.
class TeacherAnswers {
public:
    /// Answers past this many bytes are computed again each time.
    static constexpr std::int64_t mostKeptBytes = std::int64_t{1} << 30;

    /// Runs the teacher on a few samples, to find out what its outputs hold.
    TeacherAnswers(const Graph& teacher, RunSettings settings, DataPart part, const DataSource& source);

    const Graph& teacher() const { return teacher_; }
    const std::vector<TaughtOutput>& outputs() const { return outputs_; }
    double secondsPerSample() const { return secondsPerSample_; }

    /// Follows from the teacher's weights.
    std::string fingerprint() const;

    /// The answers for the batch that BatchMaker::make() builds from these arguments, by the outputs'
    /// `input`.
    NamedInputs forBatch(std::span<const std::int64_t> samples, const Augmentation& augmentation = {},
                         std::string_view seed = {}, std::int64_t firstPlace = 0);

private:
    using Answer = std::vector<Tensor>; ///< A sample's part of each taught output.

    std::vector<std::int64_t> filledUp(std::span<const std::int64_t> samples) const;
    void findOutputs(const DataSource& source);
    std::vector<Answer> compute(std::span<const std::int64_t> samples, const Augmentation& augmentation,
                                std::string_view seed, std::int64_t firstPlace);

    Graph teacher_;
    Graph flat_;
    BatchMaker batches_;
    std::optional<std::int64_t> fixedBatch_;
    SampleRunner runner_;
    std::vector<TaughtOutput> outputs_;
    double secondsPerSample_ = 0;
    std::map<std::int64_t, Answer> kept_;
    std::int64_t keptBytes_ = 0;
};

} // namespace ty
