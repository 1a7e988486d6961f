#pragma once

#include "engine/data/inputs/input_shapes.h"
#include "engine/data/inputs/pixels.h"
#include "engine/ops/control/interface.h"
#include "engine/runtime/program.h"

namespace ty {

/// What one run reads, by input name.
using NamedInputs = std::map<std::string, Tensor>;

InputShapes shapesOf(const NamedInputs& inputs);

/// What the caller says about the inputs, by name. Anything left out is chosen for them.
struct InputChoices {
    NamedInputs tensors;
    std::map<std::string, Shape> shapes;
    DimSizes dims;
    std::int64_t batch = 1;                     ///< The size of a batch axis that is still open.
    std::map<std::string, Tensor> pictures;     ///< Image files as strings, for the Input to preprocess.
    std::shared_ptr<PictureCache> pictureCache; ///< May be null.
    /// A stream of runs, each of any sizes that the Inputs allow. All must name the same inputs.
    std::vector<NamedInputs> samples;
};

/// Concrete data for a model's inputs.
struct Feed {
    /// Never empty. There are several when there are samples to step through, and they may differ in size.
    std::vector<InputValues> samples;
    Assumptions assumptions;
    DimSizes assumedDims; ///< The open dimensions that the caller said nothing of.
    /// The axes of each Input whose shape could be an image's.
    std::map<NodeId, ops::PictureAxes> pictureAxes;
};

using ops::statedElement;

/// What loadTensor() should expect of a file for this Input.
ElementType expectedInFile(const Node& input);

/// Converts a tensor to the Input's element type. Floats of another width are accepted, and so are integers
/// that fit. A scalar string gets the Input's rank. Throws Error.
Tensor adaptedToInput(const Tensor& given, const Node& input);

/// Throws Error, listing suitable shapes, if `shape` is null or is not an image's shape.
ops::PictureAxes requirePictureAxes(const Shape* shape);

/// The height, width and channels that the Input gives a picture, with usual sizes for those that are open.
Extents pictureSizesOf(const Node& input);

/// Stores samples that are already preprocessed on an Input, and removes its preprocessing attributes.
void storePreparedSamples(Graph& graph, NodeId input, const Tensor& samples);

/// Stores one run's values as the Inputs' samples. Tables are left out. Throws Error if a value does not fit.
void storeAsSamples(Graph& graph, const NamedInputs& inputs);

/// Writes the chosen shapes and dimensions into the graph's Input nodes. Throws Error for unknown names.
void applyShapes(Graph& graph, const InputChoices& choices);

/// Gives every valid Input a concrete shape and data. An Input that keeps its default value becomes a
/// constant. With a stream of samples, the graph gets the shapes of the first. Throws Error when a given
/// tensor does not fit.
Feed makeFeed(Graph& graph, const Registry& registry, const InputChoices& choices);

} // namespace ty
