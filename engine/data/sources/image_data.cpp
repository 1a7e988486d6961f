#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/data/inputs/feed.h"
#include "engine/data/inputs/input_files.h"
#include "engine/data/sources/data_sources.h"

#include <algorithm>

namespace ty {
namespace {

/// Height, width and channels.
Extents pictureSizesOf(const Node& input) {
    const ops::PictureAxes axes =
        withErrorContext(input.name, [&] { return requirePictureAxes(attributeOf<Shape>(input, "shape")); });
    Graph alone;
    const NodeId id = alone.add(
        {.name = input.name, .op = input.op, .domain = input.domain, .attributes = input.attributes});
    closeOpenDims(alone, 1);
    return axes.sizesIn(toExtents(*attributeOf<Shape>(alone.node(id), "shape")));
}

} // namespace

DataPart readImagePart(const Path& folder, const Node& input, DataSet& data) {
    std::vector<Path> classFolders = entriesOf(folder);
    std::erase_if(classFolders, [](const Path& entry) { return !std::filesystem::is_directory(entry); });
    Texts& classes = data.names.classes;
    if (data.training.inputs.empty())
        std::ranges::transform(classFolders, std::back_inserter(classes), &Path::filename);
    const auto paths = std::make_shared<std::vector<Path>>();
    std::vector<std::int64_t> labels;
    for (const Path& classFolder : classFolders) {
        const auto found = std::ranges::find(classes, classFolder.filename().string());
        if (found == classes.end())
            fail("{}: the training images have no such class", classFolder.string());
        std::ranges::copy(picturesInFolder(classFolder), std::back_inserter(*paths));
        labels.resize(paths->size(), found - classes.begin());
    }
    if (classFolders.empty())
        *paths = withErrorContext("the data has no arrays and no train.csv",
                                  [&] { return picturesInFolder(folder); });
    else if (const auto loose = std::ranges::count_if(entriesOf(folder), isPictureFile); loose > 0)
        data.remarks.push_back(std::format("{}: {} in no class's folder {} left out", folder.string(),
                                           formatCount(loose, "picture"), loose == 1 ? "is" : "are"));
    data.names.hasPixels = true;

    Column pictures{folder.string(), ElementType::U8, std::ssize(*paths), pictureSizesOf(input)};
    pictures.locate = [paths](std::int64_t sample) { return (*paths)[sample].string(); };
    pictures.fileOf = [paths, folder](std::int64_t sample) {
        return (*paths)[sample].lexically_relative(folder);
    };
    pictures.read = [paths, sizes = pictures.extents, fit = fitOf(input),
                     memory = std::make_shared<TensorCache>()](std::int64_t sample, std::byte* target) {
        const Path& path = (*paths)[sample];
        const auto decode = [&] {
            return resizedPicture(decodePicture(readFile(path), sizes[2]), sizes[0], sizes[1], fit);
        };
        std::ranges::copy(
            withErrorContext(path.string(), [&] { return memory->get(sample, decode); }).bytes(), target);
    };
    DataPart part{{pictures}};
    if (!labels.empty()) {
        part.labels = columnOf(Tensor::fromIntegers(labels), folder.string());
        part.labels->locate = pictures.locate;
    }
    return part;
}

} // namespace ty
