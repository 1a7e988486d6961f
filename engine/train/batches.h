#pragma once

#include "engine/ops/picture_axes.h"
#include "engine/train/data_set.h"

namespace ty {

/// For pictures, drawn anew for each sample in each epoch.
struct Augmentation {
    bool flips = false;    ///< Left for right, half of the time.
    std::int64_t crop = 0; ///< Shifts by up to this many pixels each way, and fills with zeros.
};

struct Batch {
    std::map<std::string, Tensor> inputs; ///< By the names that callers know.
    std::optional<Tensor> labels;
};

/// Makes a part's samples into what the model's Inputs take.
class BatchMaker {
public:
    /// Throws Error, naming the file, for samples that do not fit their Input.
    BatchMaker(DataPart part, const std::vector<Node>& inputs);

    const DataPart& part() const { return part_; }

    /// Any thread may call it. Throws Error, naming the sample.
    Batch make(std::span<const std::int64_t> samples, const Augmentation& augmentation = {},
               std::string_view seed = {}) const;

    /// Throws Error unless an Input takes pictures.
    void requirePictures() const;

    /// Empty for an input that takes no pictures, such as a table's rows.
    std::optional<ops::PictureAxes> pictureAxes(std::size_t input) const;

    /// The axis of an input's batches that has its channels or features, if one does.
    std::optional<int> featureAxis(std::size_t input) const;

private:
    struct Fit {
        Node input;
        Extents extents;            ///< Of one sample, as the Input takes it.
        bool movesChannels = false; ///< From last to first.
        std::optional<ops::PictureAxes> picture;
    };

    static Fit fitTo(const Node& input, const Column& column);

    DataPart part_;
    std::vector<Fit> fits_;
};

} // namespace ty
