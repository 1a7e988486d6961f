#pragma once

#include "engine/quantise/quantisation.h"

namespace ty {

/// Cuts the start of a text file into at most `most` stretches of tokens, which each fit the model's context
/// and start as a text does. Throws Error, naming the file.
std::vector<Integers> stretchesOfText(const Path& file, const Graph& decoder, std::int64_t contextLength,
                                      std::size_t most);

/// Both decoders predict every token of each stretch but its first. Throws Error.
TextScores scoreText(const Graph& original, const Graph& quantised, const RunSettings& settings,
                     const std::vector<Integers>& stretches, const Progress& progress);

} // namespace ty
