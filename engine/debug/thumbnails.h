#pragma once

#include "engine/debug/capture.h"

namespace ty {

/// One small plane that stands for a tensor of numbers: of rank 4 and up, the first sample's two strongest
/// maps side by side; otherwise its first matrix. A cell has its block's largest magnitude, or its NaN.
std::optional<Tensor> glimpseOf(const Tensor& tensor);

/// Of each Input whose stored samples are pictures.
std::vector<Thumbnail> inputThumbnails(const Graph& graph, const Feed& feed, std::int64_t sample);

} // namespace ty
