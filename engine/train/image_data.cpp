#include "engine/core/error.h"
#include "engine/session/feed.h"
#include "engine/session/input_files.h"
#include "engine/train/data_sources.h"

#include <algorithm>
#include <mutex>

namespace ty {
namespace {

constexpr std::size_t mostRememberedBytes = std::size_t{512} << 20;

/// Decodes each when it is wanted, and remembers the first so many.
class ImageFiles {
public:
    ImageFiles(std::vector<Path> paths, Extents sizes, PictureFit fit)
        : paths_(std::move(paths)), sizes_(std::move(sizes)), fit_(fit) {}

    const Path& path(std::int64_t sample) const { return paths_[sample]; }

    Tensor picture(std::int64_t sample) {
        const std::scoped_lock lock(mutex_);
        if (const auto known = remembered_.find(sample); known != remembered_.end())
            return known->second;
        Tensor decoded = blaming(path(sample).string(), [&] {
            return resizedPicture(decodePicture(readFile(path(sample)), sizes_[2]), sizes_[0], sizes_[1],
                                  fit_);
        });
        if (remembered_.size() * decoded.bytes().size() < mostRememberedBytes)
            remembered_.emplace(sample, decoded);
        return decoded;
    }

private:
    std::vector<Path> paths_;
    Extents sizes_;
    PictureFit fit_;
    std::mutex mutex_;
    std::map<std::int64_t, Tensor> remembered_;
};

/// Height, width and channels.
Extents pictureSizesOf(const Node& input) {
    const ops::PictureAxes axes =
        blaming(input.name, [&] { return requirePictureAxes(attributeOf<Shape>(input, "shape")); });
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
    if (classFolders.empty())
        fail("{}: it has no IDX or .npy files, no train.csv, and no folder of images for each class",
             folder.string());
    if (data.classes.empty())
        std::ranges::transform(classFolders, std::back_inserter(data.classes), &Path::filename);
    std::vector<Path> paths;
    std::vector<std::int64_t> labels;
    for (const Path& classFolder : classFolders) {
        const auto found = std::ranges::find(data.classes, classFolder.filename().string());
        if (found == data.classes.end())
            fail("{}: the training images have no such class", classFolder.string());
        std::ranges::copy(picturesInFolder(classFolder), std::back_inserter(paths));
        labels.resize(paths.size(), found - data.classes.begin());
    }
    const Extents sizes = pictureSizesOf(input);
    const auto files = std::make_shared<ImageFiles>(std::move(paths), sizes, fitOf(input));
    const auto locate = [files](std::int64_t sample) { return files->path(sample).string(); };
    Column labelColumn = columnOf(Tensor::fromIntegers(labels), folder.string());
    labelColumn.locate = locate;
    const auto read = [files](std::int64_t sample, std::byte* target) {
        std::ranges::copy(files->picture(sample).bytes(), target);
    };
    return {{{folder.string(), ElementType::U8, std::ssize(labels), sizes, read, locate}}, labelColumn};
}

} // namespace ty
