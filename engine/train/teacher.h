#pragma once

#include "engine/core/progress.h"
#include "engine/data/data_set.h"
#include "engine/session/session_options.h"

namespace ty {

class Judge;
class TeacherAnswers;
class Trainer;

/// Fine-tunes changed copies of a model to give the original's answers again. It needs no labels and no
/// settings. Errors are thrown as Error.
class Teacher {
public:
    /// The original runs on a sample when that is first needed, and its answers serve every student.
    Teacher(const Graph& original, RunSettings settings, DataPart training, const DataSource& source = {});
    Teacher(Teacher&&) noexcept;
    Teacher& operator=(Teacher&&) noexcept;
    ~Teacher();

    /// Returns the student with better weights after about so many seconds in all. It has the original's
    /// inputs and outputs, and may be in int8. It is returned as it came unless training brought it closer
    /// to the original on samples that it did not train on.
    Graph teach(const Graph& student, double seconds, const Progress& progress = {});

private:
    void prepare();
    std::unique_ptr<Trainer> trainerFor(const Graph& student, std::int64_t batch) const;
    Graph trained(const Graph& student, std::int64_t batch, const std::function<double()>& secondsLeft);

    Graph original_;
    RunSettings settings_;
    DataPart training_;
    DataSource source_;
    std::unique_ptr<Judge> judge_; ///< Has the samples that are held out.
    std::shared_ptr<TeacherAnswers> answers_;
    std::uint64_t students_ = 0;
};

} // namespace ty
