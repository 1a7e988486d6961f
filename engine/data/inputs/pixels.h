#pragma once

#include "engine/ir/graph.h"
#include "engine/media/picture.h"
#include "engine/ops/common/picture_axes.h"

/// An Input's preprocessing: from image files to the values that a model reads. Throws Error.
namespace ty {

/// Remembers each Input's pictures at their latest size, so that an edit elsewhere decodes nothing.
class PictureCache {
public:
    /// The first `count` files, decoded and resized as the Input specifies. `sizes` is height, width and
    /// channels.
    const std::vector<Tensor>& pictures(const Node& input, const Tensor& files, std::int64_t count,
                                        const Extents& sizes);

private:
    struct Entry {
        std::string key;
        Resizing resizing;
        std::vector<Tensor> pictures;
    };
    std::map<NodeId, Entry> entries_;
};

/// How the Input gives a picture these sides.
Resizing resizingOf(const Node& input, Sides target);

/// Whether each picture decides the Input's open height and width, from its own and the Input's short side.
bool followsPictureSides(const Node& input);

/// An image file as height × width × channels of these `sizes`, resized as the Input specifies.
Tensor pictureFor(const Node& input, std::string_view file, const Extents& sizes);

/// The strides, in elements, of the height, width and channel axes in a batch of these extents.
Extents pictureStrides(const ops::PictureAxes& axes, const Extents& extents);

/// What an Input does to a pixel of each channel, in the Input's order of channels.
struct PixelNormalisation {
    double scale = 1;
    std::vector<double> means;
    std::vector<double> deviations;
    bool isBgr = false;
};

PixelNormalisation normalisationOf(const Node& input, std::int64_t channels);

/// Whether the Input states a scale, a mean, a deviation or an order of channels.
bool normalisesPixels(const Node& input);

/// (pixel × scale − mean) ÷ deviation for each u8 pixel, in the Input's element type.
Tensor normalisedPixels(const Tensor& pixels, const Node& input, std::optional<int> channelAxis);

/// Decodes image files into batches of these extents. The last batch is filled up from the first files. Files
/// beyond a total of 2^26 values are left out.
std::vector<Tensor> pictureBatches(const Tensor& files, const Node& input, const ops::PictureAxes& axes,
                                   const Extents& extents, PictureCache& cache);

/// The batch's first image, turned back into RGB pixels, height × width × 3.
Tensor pictureInBatch(const Tensor& batch, const Node& input, const ops::PictureAxes& axes);

/// A thumbnail of the batch's first image, as one or three f32 planes.
Tensor thumbnailOf(const Tensor& batch, const ops::PictureAxes& axes);

} // namespace ty
