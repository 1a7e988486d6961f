#pragma once

#include "engine/debug/capture.h"

namespace ty {

/// Downsamples a numeric tensor to one small plane. For rank 4 and up, it shows the first sample's two
/// feature maps with the most variance, side by side; otherwise it shows the first matrix. Each cell holds
/// the value of largest magnitude in its block, or NaN if the block has one.
std::optional<Tensor> activationThumbnailOf(const Tensor& tensor);

/// Returns a thumbnail for each Input whose samples are pictures, stored or from a data set.
std::vector<Thumbnail> inputThumbnails(const Graph& graph, const Feed& feed, std::int64_t sample,
                                       bool isOnData);

} // namespace ty
