#pragma once

#include "engine/ir/graph.h"
#include "engine/media/picture.h"
#include "engine/ops/common/picture_axes.h"

/// An Input's preprocessing: from image files to the values that a model reads. Throws Error.
namespace ty {

/// Remembers each Input's pictures at their latest size, so that an edit elsewhere decodes nothing.
class PictureCache {
public:
    /// The first `count` of the files, as the Input resizes them to `sizes`: height, width and channels.
    const std::vector<Tensor>& pictures(const Node& input, const Tensor& files, std::int64_t count,
                                        const Extents& sizes);

private:
    struct Entry {
        std::string key;
        std::vector<Tensor> pictures;
    };
    std::map<NodeId, Entry> entries_;
};

PictureFit fitOf(const Node& input);

/// How far apart a batch holds neighbours along a picture's height, width and channels.
Extents pictureStrides(const ops::PictureAxes& axes, const Extents& extents);

/// Whether it has a scale, a mean or a deviation of its own.
bool normalisesPixels(const Node& input);

/// (pixel × scale − mean) ÷ deviation for each u8 pixel, in the Input's element type.
Tensor normalisedPixels(const Tensor& pixels, const Node& input, std::optional<int> channelAxis);

/// Image files in batches of these extents, the last one wrapping round. Files that would take them past
/// 2^26 values in all are left out.
std::vector<Tensor> pictureBatches(const Tensor& files, const Node& input, const ops::PictureAxes& axes,
                                   const Extents& extents, PictureCache& cache);

/// The first picture of a batch, small, as one or three f32 planes.
Tensor thumbnailOf(const Tensor& batch, const ops::PictureAxes& axes);

} // namespace ty
