// The reader of a folder in which each .npz or .npy file is one sample, of its own sizes.

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/data/batches.h"
#include "engine/data/sources/data_sources.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/control/interface.h"

#include <algorithm>

namespace ty {
namespace {

using ArrayTypes = std::map<std::string, TensorType>;

std::optional<std::string> firstArrayOf(const ArrayTypes& types, const Texts& names) {
    for (const std::string& name : names) {
        if (types.contains(name))
            return name;
        for (const std::string& own : types | std::views::keys) {
            if (lowerCase(own) == lowerCase(name))
                return own;
        }
    }
    return std::nullopt;
}

std::optional<std::string> arrayFor(const ArrayTypes& types, const std::vector<Node>& inputs,
                                    std::size_t input) {
    if (inputs.size() == 1 && types.size() == 1)
        return types.begin()->first;
    return firstArrayOf(types, arrayNamesFor(inputs[input], inputs.size() == 1));
}

Shape statedShapeOf(const Node& input) {
    const auto* shape = attributeOf<Shape>(input, "shape");
    return shape ? *shape : Shape();
}

/// A file may leave out the axis of the batch.
bool lacksBatch(const Extents& extents, const Node& input) {
    const Shape shape = statedShapeOf(input);
    return extents.size() != shape.size() && !shape.empty() && fitSample(extents, input);
}

/// Gathers one column, file by file.
class FileColumn {
public:
    explicit FileColumn(const Path& folder) : column_{folder.string()} {}

    /// Adds an array, which is split into `parts` samples along its first axis.
    void add(const Path& file, const std::string& array, ElementType element, Extents extents,
             std::int64_t parts) {
        if (!isNumber(element))
            loadTensor(file, element, array); // This throws an Error that says what the array holds.
        if (pieces_->empty() || element == column_.element)
            column_.element = element;
        else if (element == ElementType::U8 || column_.element == ElementType::U8)
            fail("{}: {} is {}, but {} in {}", file.string(), array, nameOf(element), nameOf(column_.element),
                 pieces_->front().file.filename().string());
        else
            column_.element =
                isFloat(element) || isFloat(column_.element) ? ElementType::F64 : ElementType::I64;
        if (parts > 1 && (extents.empty() || extents[0] % parts != 0))
            fail("{}: its arrays differ in their number of samples", file.string());
        if (parts > 1)
            extents[0] /= parts;
        for (std::int64_t part = 0; part < parts; ++part) {
            pieces_->push_back({file, array, part, parts});
            shapes_->push_back(extents);
        }
    }

    bool isEmpty() const { return pieces_->empty(); }

    Column finish() && {
        column_.count = std::ssize(*pieces_);
        column_.shapes = shapes_;
        column_.locate = [pieces = pieces_](std::int64_t sample) {
            const Piece& piece = (*pieces)[sample];
            return piece.file.string() + (piece.parts > 1 ? std::format(": sample {}", piece.part) : "");
        };
        column_.fileOf = [pieces = pieces_](std::int64_t sample) {
            const Piece& piece = (*pieces)[sample];
            return piece.parts > 1 ? piece.file.stem() / std::to_string(piece.part) : piece.file.filename();
        };
        column_.read = [pieces = pieces_, shapes = shapes_, element = column_.element,
                        memory = std::make_shared<TensorCache>()](std::int64_t sample, std::byte* target) {
            const Piece& piece = (*pieces)[sample];
            const Tensor array = memory->get(sample - piece.part, [&] {
                return loadTensor(piece.file, element, piece.array).convertedTo(element);
            });
            const std::size_t bytes = elementCount((*shapes)[sample]) * bytesOf(element);
            if (array.bytes().size() != bytes * piece.parts)
                fail("{}: it has changed since the data was opened", piece.file.string());
            std::ranges::copy(array.bytes().subspan(piece.part * bytes, bytes), target);
        };
        return std::move(column_);
    }

private:
    struct Piece {
        Path file;
        std::string array;
        std::int64_t part = 0;
        std::int64_t parts = 1;
    };

    Column column_;
    std::shared_ptr<std::vector<Piece>> pieces_ = std::make_shared<std::vector<Piece>>();
    std::shared_ptr<std::vector<Extents>> shapes_ = std::make_shared<std::vector<Extents>>();
};

/// How many runs a file supplies. It is one, unless the model's batch is fixed and the file holds several
/// batches.
std::int64_t runsIn(const Extents& extents, const Node& input) {
    const std::int64_t batch = fixedBatchOf(input).value_or(0);
    return batch > 0 && !extents.empty() && extents[0] > 0 && extents[0] % batch == 0 ? extents[0] / batch
                                                                                      : 1;
}

bool namesArrayOrPart(const Path& file, const DataRequest& request) {
    const std::string stem = lowerCase(file.stem().string());
    std::string spaced = stem;
    std::ranges::replace(spaced, '-', '_');
    const Texts words = split(spaced, '_');
    if (!words.empty() && withoutNumber(stem) == stem &&
        (partNamedBy(words.front()) != PartName::None || partNamedBy(words.back()) != PartName::None))
        return true;
    Texts names = arrayNamesForLabels();
    for (const Node& input : request.model.inputs)
        std::ranges::copy(arrayNamesFor(input, true), std::back_inserter(names));
    return extensionOf(file) == ".npy" && std::ranges::find(names, stem, lowerCase) != names.end();
}

} // namespace

bool areSampleFiles(const std::vector<Path>& files, const DataRequest& request) {
    const std::string kind = extensionOf(files[0]);
    const auto isNamed = [&](const Path& file) { return namesArrayOrPart(file, request); };
    if ((kind != ".npz" && kind != ".npy") ||
        std::ranges::count(files, kind, extensionOf) != std::ssize(files) ||
        (kind == ".npz" ? std::ranges::all_of(files, isNamed) : std::ranges::any_of(files, isNamed)))
        return false;
    if (files.size() > 1)
        return true;
    // A lone file with a batch is a data set, in which each row is a sample.
    const ArrayTypes types = typesOfArrays(files[0]);
    const std::optional<std::string> array = arrayFor(types, request.model.inputs, 0);
    const Extents extents = array ? toExtents(types.at(*array).shape) : Extents();
    return !extents.empty() && (extents[0] == 1 || lacksBatch(extents, request.model.inputs[0]));
}

DataPart readSampleFiles(const std::vector<Path>& files, const DataRequest& request) {
    const std::vector<Node>& inputs = request.model.inputs;
    const std::string& label = request.choices.columns.label;
    std::vector<FileColumn> columns;
    std::generate_n(std::back_inserter(columns), inputs.size(),
                    [&] { return FileColumn(files[0].parent_path()); });
    FileColumn labels(files[0].parent_path());
    for (const Path& file : files) {
        if (extensionOf(file) == ".npy" && inputs.size() != 1)
            fail("{}: the model has {} inputs, so each sample needs an .npz with an array named for each",
                 file.string(), inputs.size());
        ArrayTypes types = typesOfArrays(file);
        std::int64_t rows = 1;
        std::int64_t parts = 1;
        Texts taken;
        for (std::size_t input = 0; input < inputs.size(); ++input) {
            const std::optional<std::string> array = arrayFor(types, inputs, input);
            if (!array)
                fail("{}: it has no array named {}, only {}", file.string(), interfaceName(inputs[input]),
                     join(types | std::views::keys | std::views::take(12), ", "));
            Extents extents = toExtents(types.at(*array).shape);
            if (lacksBatch(extents, inputs[input]))
                extents.insert(extents.begin(), 1);
            if (input == 0) {
                rows = extents.empty() ? 1 : extents[0];
                parts = runsIn(extents, inputs[0]);
            }
            columns[input].add(file, taken.emplace_back(*array), types.at(*array).element, extents, parts);
        }
        if (label.empty())
            std::erase_if(types,
                          [&](const auto& entry) { return std::ranges::count(taken, entry.first) > 0; });
        const std::optional<std::string> array =
            firstArrayOf(types, label.empty() ? arrayNamesForLabels() : Texts{label});
        if (!array && !label.empty())
            fail("{}: it has no array named {}", file.string(), label);
        if (request.purpose > DataPurpose::Scoring)
            continue;
        if (&file != &files.front() && labels.isEmpty() == array.has_value())
            fail("{}: it has {} label, unlike {}", file.string(), array ? "a" : "no",
                 files[0].filename().string());
        if (!array)
            continue;
        Extents extents = toExtents(types.at(*array).shape);
        if (extents.empty() || extents[0] != rows)
            extents.insert(extents.begin(), 1);
        labels.add(file, *array, types.at(*array).element, extents, parts);
    }
    DataPart part;
    for (FileColumn& column : columns)
        part.inputs.push_back(std::move(column).finish());
    if (!labels.isEmpty())
        part.labels = std::move(labels).finish();
    return part;
}

} // namespace ty
