#pragma once

#include "engine/data/data_set.h"

namespace ty {

struct FitChoices {
    /// Scales a table's numbers and its target even for a model that may have learnt from unscaled ones.
    bool alwaysScales = false;
    /// Leaves a table as it is, for a run that began so.
    bool leavesTables = false;
    /// Removes the scores of an untrained model that the data has no classes for.
    bool dropsSpareScores = false;
};

/// Prepares a model for training on `data`, which was opened for it. The Input takes on the tokenizer or the
/// encoding of columns, and nodes scale a table's numbers and its target. An untrained model is also resized:
/// its Input, its Embedding and its last layer. Doing it again changes nothing. Returns a sentence for each
/// change. Throws Error.
Texts fitToData(Graph& graph, const DataSet& data, const FitChoices& choices = {});

} // namespace ty
