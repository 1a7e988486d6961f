#pragma once

#include "engine/data/data_set.h"
#include "engine/ops/common/picture_axes.h"

namespace ty {

/// For pictures, drawn anew for each sample in each epoch.
struct Augmentation {
    bool flips = false;    ///< Left for right, half of the time.
    std::int64_t crop = 0; ///< Shifts by up to this many pixels each way, and fills with zeros.
};

struct Batch {
    std::map<std::string, Tensor> inputs; ///< By the names that callers know.
    std::optional<Tensor> labels;
    std::int64_t samples = 0;

    /// Batches with the same can share a plan.
    std::vector<Extents> shapes() const;
};

/// How an Input takes a sample.
struct SampleFit {
    Extents extents;            ///< Without the batch.
    bool movesChannels = false; ///< From last to first.
};

/// A sample may be flat, lack axes of 1, or have its channels last. Empty if it does not fit.
std::optional<SampleFit> fitSample(const Extents& sample, const Node& input);

/// Empty where the Input leaves its first axis open, or has none.
std::optional<std::int64_t> fixedBatchOf(const Node& input);

using SampleGroups = std::vector<std::vector<std::int64_t>>;

/// Makes a part's samples into what the model's Inputs take.
class BatchMaker {
public:
    /// With a `loss`, the batches have labels that suit it. Throws Error, naming the file, for samples that
    /// do not fit their Input.
    BatchMaker(DataPart part, std::vector<Node> inputs, std::optional<ops::LossKind> loss = {});

    const DataPart& part() const { return part_; }

    /// Batches of at most `size`, in this order as far as may be: only samples of one shape go together, and
    /// a file that holds a whole run's input stays by itself.
    SampleGroups group(std::span<const std::int64_t> samples, std::int64_t size) const;

    /// The part's samples by their shapes, the commonest first.
    SampleGroups groupByShape() const;

    /// Whether it is one row of a batch, and not a whole run's input.
    bool isRow(std::int64_t sample) const;

    /// For one of those groups. Any thread may call it. Throws Error, naming the sample.
    Batch make(std::span<const std::int64_t> samples, const Augmentation& augmentation = {},
               std::string_view seed = {}) const;
    Tensor labelsOf(std::span<const std::int64_t> samples) const;

    /// Throws Error unless an Input takes pictures.
    void requirePictures() const;

    /// Empty for an input that takes no pictures, such as a table's rows.
    std::optional<ops::PictureAxes> pictureAxes(std::size_t input) const;

    /// The axis of an input's batches that has its channels or features, if one does.
    std::optional<int> featureAxis(std::size_t input) const;

private:
    std::vector<Extents> shapesOf(std::int64_t sample) const;
    SampleFit fitOf(std::size_t input, std::int64_t sample) const;
    Tensor augmentedLabels(const Tensor& labels, const Extents& pictures, const Augmentation& augmentation,
                           std::string_view seed) const;

    DataPart part_;
    std::vector<Node> inputs_;
    std::optional<Node> pixelTarget_; ///< For labels that are pictures in bytes, how they become numbers.
};

} // namespace ty
