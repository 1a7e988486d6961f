#pragma once

#include "engine/data/sources/data_sources.h"

/// What the readers of text share. They throw Error, without the file's name.
namespace ty {

/// Gets one sample: a sentence, or a pair.
using TextVisitor = std::function<void(const Texts&)>;
using TextWalk = std::function<void(const TextVisitor&)>;

/// For training, fits a tokenizer to the training part's sentences if the model needs one. `fit` gets what
/// the first Input must take on, and so does that Input in `request`.
void fitToSentences(const TextWalk& training, DataRequest& request, DataFit& fit);

/// A column for each of the model's Inputs. Each sentence is tokenized once.
std::vector<Column> columnsOfSentences(const Path& file, const TextWalk& sentences,
                                       const DataRequest& request, Texts& remarks);

} // namespace ty
