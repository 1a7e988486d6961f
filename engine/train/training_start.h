#pragma once

#include "engine/data/data_set.h"
#include "engine/data/inputs/input_shapes.h"
#include "engine/model/model.h"

namespace ty {

/// What users call each ops::LossKind.
inline constexpr std::array<std::string_view, 4> lossNames{"cross-entropy", "bce", "mse", "l1"};

/// What is done to a model before its training starts.
struct TrainingStart {
    bool reseeds = false;
    bool standardises = false;
    bool restoresNorms = false;
    bool leavesTables = false; ///< For a resumed run that began without fitting its table.
    bool hasTeacher = false;   ///< The model keeps the teacher's inputs and outputs, so the data must fit it.
};

/// Gives the open dimensions these sizes. Each Input keeps its own batch axis, since training chooses the
/// batch.
Graph sizedForTraining(const Graph& drawn, const DimSizes& dims);

/// Opens the data, fits the model to it, and makes it the model's own. `onNotes` gets sentences that say what
/// was chosen. Throws Error.
DataSet prepareForTraining(Model& model, const DataSource& source, const TrainingStart& start,
                           const std::function<void(const Texts&)>& onNotes);

} // namespace ty
