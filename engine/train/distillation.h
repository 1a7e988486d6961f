#pragma once

#include "engine/train/teacher_answers.h"

namespace ty {

/// Gives the teacher's Inputs what only the student's say about preparing data. Throws Error if the two would
/// read the same sample differently.
Graph preparedLike(Graph teacher, const Graph& student);

/// Replaces a student's losses with its distance from the teacher, whose answers come through new Inputs.
/// Dropout is left out, each Switch follows its predicate, no weight is in doubt, and large tables of
/// embeddings that have been trained are frozen. Throws Error unless the two models give the same outputs.
Graph withDistillationLosses(const Graph& student, const TeacherAnswers& answers);

} // namespace ty
