// The reader of images and sounds, which has a sample in each file.

#include "engine/data/inputs/feed.h"
#include "engine/data/inputs/input_files.h"
#include "engine/data/inputs/sound_inputs.h"
#include "engine/data/padding.h"
#include "engine/data/sources/data_sources.h"
#include "engine/media/sound.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>

namespace ty {
namespace {

/// Turns the bytes of files into samples.
struct MediaDecoder {
    ElementType element;
    Extents extents; ///< Of every sample, without the batch, unless `shapeOf` is set.
    std::function<Extents(std::string_view file)> shapeOf;
    std::function<Tensor(std::string_view file)> decode;
};

MediaDecoder pictureDecoderFor(const Node& input) {
    const Extents sizes = pictureSizesOf(input);
    if (!followsPictureSides(input))
        return {ElementType::U8, sizes, {}, [input, sizes](std::string_view file) {
                    return pictureFor(input, file, sizes);
                }};
    const auto shapeOf = [resizing = resizingOf(input, {}), channels = sizes[2]](std::string_view file) {
        const Sides sides = scaledSides(sidesOfPicture(file), resizing);
        return Extents{1, sides[0], sides[1], channels};
    };
    return {ElementType::U8, sizes, shapeOf, [input, shapeOf](std::string_view file) {
                const Extents shape = shapeOf(file);
                return pictureFor(input, file, {shape.begin() + 1, shape.end()});
            }};
}

MediaDecoder soundDecoderFor(const Node& input) {
    const SoundEncoder encoder(input);
    MediaDecoder decoder{.element = ElementType::F32,
                         .decode = [encoder](std::string_view file) { return encoder.encode(file); }};
    if (const Extents shape = encoder.hasFixedLength() ? encoder.shapeFor({}) : Extents(); shape.size() > 1)
        decoder.extents.assign(shape.begin() + 1, shape.end());
    else
        decoder.shapeOf = [encoder](std::string_view file) { return encoder.shapeFor(file); };
    return decoder;
}

Column columnOfFiles(std::vector<Path> files, const Path& folder, const MediaDecoder& decoder) {
    const auto paths = std::make_shared<const std::vector<Path>>(std::move(files));
    Column column{folder.string(), decoder.element, std::ssize(*paths), decoder.extents};
    column.isDecoded = true;
    if (decoder.shapeOf) {
        std::vector<Extents> shapes;
        for (const Path& path : *paths)
            shapes.push_back(
                withErrorContext(path.string(), [&] { return decoder.shapeOf(readFile(path)); }));
        column.shapes = std::make_shared<const std::vector<Extents>>(std::move(shapes));
    }
    column.read = [paths, decoder, sized = column,
                   memory = std::make_shared<TensorCache>()](std::int64_t sample, std::byte* target) {
        const Path& path = (*paths)[sample];
        const Tensor values = memory->get(sample, [&] {
            return withErrorContext(path.string(), [&] { return decoder.decode(readFile(path)); });
        });
        if (values.size() != elementCount(sized.shapeOf(sample)))
            fail("{}: it has changed since the data was opened", path.string());
        std::ranges::copy(values.bytes(), target);
    };
    column.locate = [paths](std::int64_t sample) { return (*paths)[sample].string(); };
    column.fileOf = [paths, folder](std::int64_t sample) {
        return (*paths)[sample] == folder ? folder.filename() : (*paths)[sample].lexically_relative(folder);
    };
    return column;
}

std::vector<Path> soundsInFolder(const Path& folder) {
    std::vector<Path> paths = filesInFolder(folder, isSoundFile);
    if (paths.empty())
        fail("{}: this folder holds no {} sound", folder.string(), soundFormats);
    return paths;
}

/// An Input that does not say what it takes gets sound if there are no pictures.
bool holdsSounds(const Path& path, const Node& input) {
    if (!std::filesystem::is_directory(path))
        return isSoundFile(path);
    return input.attributes.contains("sample_rate") ||
           (!ops::mayHoldPixels(input) && !filesInFolder(path, isSoundFile).empty());
}

} // namespace

Column constantColumnFor(const Node& input, const Column& like) {
    const auto shape = ops::settingOf<Shape>(input, "shape");
    std::optional<Tensor> value;
    if (const auto* stored = attributeOf<Tensor>(input, "samples");
        stored && isNumber(stored->element()) && ops::fitsShape(stored->extents(), shape)) {
        value = *stored;
    } else if (isNamedAsMask(interfaceName(input)) && !shape.empty() &&
               isConcrete(Shape(shape.begin() + 1, shape.end()))) {
        Shape one = shape;
        one[0] = 1;
        value = Tensor::generate(ElementType::I64, toExtents(one), [](std::int64_t) { return 1; });
    } else if (interfaceName(input).starts_with("past_key_values.") && shape.size() == 4 &&
               shape[1].isKnown() && shape[3].isKnown()) {
        value = Tensor({ops::statedElement(input), {1, shape[1], 0, shape[3]}},
                       [](std::byte*) {}); // An empty cache.
    }
    if (!value)
        fail("{}: it gives nothing to the input {}; use an .npz with an array for each input", like.file,
             interfaceName(input));
    Column column{like.file, value->element(), like.count};
    column.shapes = std::make_shared<const std::vector<Extents>>(like.count, value->extents());
    column.read = [values = *value](std::int64_t, std::byte* target) {
        std::ranges::copy(values.bytes(), target);
    };
    column.locate = like.locate;
    return column;
}

DataPart readMediaPart(const Path& path, const ModelNeeds& model, DataSet& data) {
    const bool areSounds = holdsSounds(path, model.inputs[0]);
    const auto filesIn = areSounds ? soundsInFolder : picturesInFolder;
    const bool isFolder = std::filesystem::is_directory(path);
    std::vector<Path> classFolders = isFolder ? entriesOf(path) : std::vector<Path>();
    const auto loose = std::ranges::count_if(classFolders, areSounds ? isSoundFile : isPictureFile);
    std::erase_if(classFolders, [](const Path& entry) { return !std::filesystem::is_directory(entry); });
    Texts& classes = data.names.classes;
    if (data.training.inputs.empty())
        std::ranges::transform(classFolders, std::back_inserter(classes), &Path::filename);

    std::vector<Path> files;
    std::vector<std::int64_t> labels;
    for (const Path& classFolder : classFolders) {
        const auto found = std::ranges::find(classes, classFolder.filename().string());
        if (found == classes.end())
            fail("{}: the training {} have no such class", classFolder.string(),
                 areSounds ? "sounds" : "images");
        std::ranges::copy(filesIn(classFolder), std::back_inserter(files));
        labels.resize(files.size(), found - classes.begin());
    }
    if (!isFolder)
        files = {path};
    else if (classFolders.empty())
        files = withErrorContext("the data has no arrays and no train.csv", [&] { return filesIn(path); });
    else if (loose > 0)
        data.remarks.push_back(std::format("{}: {} in no class's folder {} left out", path.string(),
                                           formatCount(loose, areSounds ? "sound" : "picture"),
                                           loose == 1 ? "is" : "are"));

    data.names.hasPixels = !areSounds;
    DataPart part{{columnOfFiles(std::move(files), path,
                                 (areSounds ? soundDecoderFor : pictureDecoderFor)(model.inputs[0]))}};
    for (const Node& other : model.inputs | std::views::drop(1))
        part.inputs.push_back(constantColumnFor(other, part.inputs[0]));
    if (!labels.empty()) {
        part.labels = columnOf(Tensor::fromIntegers(labels), path.string());
        part.labels->locate = part.inputs[0].locate;
    }
    return part;
}

} // namespace ty
