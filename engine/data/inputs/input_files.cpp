#include "engine/data/inputs/input_files.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/data/inputs/column_encoding.h"
#include "engine/data/inputs/feed.h"
#include "engine/data/inputs/sound_inputs.h"
#include "engine/formats/csv.h"
#include "engine/io/tensor_file.h"
#include "engine/media/image.h"
#include "engine/media/sound.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>
#include <numeric>

namespace ty {
namespace {

/// The files are kept in the document, and decoded again by each new worker.
constexpr std::size_t maxPictureFiles = 256;
constexpr std::size_t maxPictureFileBytes = std::size_t{64} << 20;

/// Whether a file is an image, by its extension or its contents. Throws Error for an unsupported image
/// format, so that such files are not skipped silently.
bool holdsPicture(const Path& path) {
    constexpr std::array unreadable{".heic", ".heif", ".avif", ".jxl", ".jp2",
                                    ".exr",  ".tga",  ".dcm",  ".dng"};
    if (isPictureFile(path))
        return true;
    if (std::ranges::count(unreadable, extensionOf(path)) > 0)
        fail("{}: pictures of this format cannot be read; convert it to {}", path.string(), imageFormats);
    std::error_code ignored;
    return extensionOf(path) != ".txt" && !isTensorFile(path) &&
           std::filesystem::is_regular_file(path, ignored) && std::filesystem::file_size(path, ignored) > 0 &&
           withErrorContext(path.string(), [&] { return isImage(readFileStart(path)); });
}

bool isFolder(const Path& path) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
}

std::string readPictureFile(const Path& path) {
    return withErrorContext(path.string(), [&] {
        std::string content = readFile(path);
        if (!isImage(content))
            rejectKnownWrongFormats(content);
        decodeImage(content); // Decoding here lets an error name the damaged file.
        return content;
    });
}

/// Damaged files are skipped and reported in the remark, unless no file can be read.
InputData readPictures(const std::vector<Path>& given, const Progress& progress) {
    std::vector<Path> paths;
    for (const Path& path : given)
        std::ranges::copy(isFolder(path) ? picturesInFolder(path) : std::vector{path},
                          std::back_inserter(paths));
    Texts files;
    Texts failures;
    std::size_t bytes = 0;
    std::size_t tried = 0;
    for (; tried < paths.size() && files.size() < maxPictureFiles && bytes < maxPictureFileBytes; ++tried) {
        if (progress)
            progress(std::max(static_cast<double>(bytes) / maxPictureFileBytes,
                              static_cast<double>(files.size()) /
                                  static_cast<double>(std::min(paths.size(), maxPictureFiles))));
        try {
            bytes += files.emplace_back(readPictureFile(paths[tried])).size();
        } catch (const Error& error) {
            failures.emplace_back(error.what());
        }
    }
    if (files.empty())
        fail("{}", failures.front());
    Texts remarks;
    if (tried < paths.size())
        remarks.push_back(std::format("only the first {} of {} are used", files.size(),
                                      formatCount(std::ssize(paths), "image")));
    if (!failures.empty())
        remarks.push_back(std::format("{} could not be read ({})", formatCount(std::ssize(failures), "image"),
                                      failures.front()));
    return {Tensor::fromStrings({std::ssize(files)}, files), true, join(remarks, "; ")};
}

CsvTable encodedTable(const CsvSheet& sheet, const std::vector<std::size_t>& columns, const Node& input) {
    const TableEncoding encoding = tableEncodingOf(input);
    CellReader cells(sheet, columns, encoding);
    const ElementType element = statedElement(input);
    const Tensor values(element, {sheet.rowCount(), widthOf(encoding)}, [&](std::byte* data) {
        sheet.forEachRow([&](const CsvRow& row) {
            writeFeatures(
                encoding, [&](std::size_t index) { return cells.read(row, index); }, element,
                data + row.index * widthOf(encoding) * bytesOf(element));
        });
    });
    return {values, join(cells.remarks(sheet), "; ")};
}

/// An Input that names its columns takes those, wherever the header has them.
CsvTable tableFor(const Node& input, const std::string& content) {
    const auto names = ops::settingOf<Texts>(input, "columns");
    const TableEncoding encoding = isFloat(statedElement(input)) ? tableEncodingOf(input) : TableEncoding();
    if (names.empty() && encoding.empty())
        return decodeCsv(content, statedElement(input));
    const CsvSheet sheet(TextFile::ofBytes(content), names);
    const bool isNamed = !names.empty() && !sheet.header().empty();
    std::vector<std::size_t> columns(sheet.width());
    std::iota(columns.begin(), columns.end(), 0);
    columns = isNamed ? sheet.require(names) : columns;
    if (columns.size() == encoding.size())
        return encodedTable(sheet, columns, input);
    return isNamed ? CsvTable{sheet.numbers(columns, statedElement(input))}
                   : decodeCsv(content, statedElement(input));
}

/// As samples, a table may have rows for several batches.
InputData readCsvInput(const Path& path, const Node& input, bool asSamples) {
    const std::string content = readFile(path);
    rejectKnownWrongFormats(content);
    const CsvTable table = tableFor(input, content);
    const auto* stated = attributeOf<Shape>(input, "shape");
    if (!stated)
        return {table.values, false, table.remark};
    try {
        return {arrangedAs(table.values, *stated), false, table.remark};
    } catch (const Error&) {
        if (!asSamples || stated->size() < 2 || !stated->front().isKnown())
            throw;
    }
    Shape batches = *stated;
    batches.front() = Dim();
    return {arrangedAs(table.values, batches), false, table.remark};
}

InputData readData(const std::vector<Path>& paths, const Node& input, bool asSamples,
                   const Progress& progress) {
    const bool takesStrings = statedElement(input) == ElementType::String;
    const Path& path = paths.front();
    if (paths.size() > 1 || isFolder(path) || (isPictureFile(path) && !takesStrings)) {
        ops::requireKnownPreparation(input);
        InputData data = readPictures(paths, progress);
        data.arePictures = !takesStrings;
        return data;
    }
    if (isSoundFile(path) && !takesStrings) {
        const SoundEncoder encoder(input);
        InputData data;
        data.tensor =
            withErrorContext(path.string(), [&] { return encoder.encode(readFile(path), &data.remark); });
        return data;
    }
    if (isCsvFile(path) || (extensionOf(path) == ".txt" && !takesStrings))
        return withErrorContext(path.string(), [&] { return readCsvInput(path, input, asSamples); });
    if (!takesStrings && !isInputData(path) && std::filesystem::exists(path))
        fail("{}: an input must be a .npy, .npz, .safetensors, .pb or CSV file, {} sound, a {} image, or a "
             "folder of "
             "images",
             path.string(), soundFormats, imageFormats);
    return {loadTensor(path, expectedInFile(input), interfaceName(input))};
}

Tensor asSamplesOf(const Node& input, const Shape& shape, const Tensor& given) {
    Tensor samples = adaptedToInput(given, input);
    const bool isWholeBatches = shape.size() > 1 && ops::samplesFit(samples, shape) && shape[0].size() > 0 &&
                                samples.extents()[0] % shape[0].size() == 0;
    if (!ops::fitsShape(samples.extents(), shape) && !isWholeBatches &&
        !(shape.empty() && ops::samplesFit(samples, shape)))
        fail("expected the shape {}, got {}", toString(shape), toString(samples.extents()));
    if (samples.size() == 0)
        fail("it holds no values");
    return samples;
}

} // namespace

bool isPictureFile(const Path& path) {
    constexpr std::array extensions{".png",  ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".tif",
                                    ".tiff", ".bmp", ".gif",  ".ppm", ".pgm",  ".pbm",  ".pnm"};
    return std::ranges::count(extensions, extensionOf(path)) > 0;
}

std::vector<Path> filesInFolder(const Path& folder, const std::function<bool(const Path&)>& isWanted) {
    std::vector<Path> paths;
    std::error_code failure;
    std::set entered{realPath(folder)};
    constexpr auto options = std::filesystem::directory_options::follow_directory_symlink;
    for (std::filesystem::recursive_directory_iterator entry(folder, options, failure), end; entry != end;
         entry.increment(failure)) {
        // A link may lead back to a folder above it.
        if (entry->path().filename().string().starts_with('.') ||
            (isFolder(entry->path()) && !entered.insert(realPath(entry->path())).second))
            entry.disable_recursion_pending();
        else if (!isFolder(entry->path()) && isWanted(entry->path()))
            paths.push_back(entry->path());
    }
    if (failure)
        fail("{}: cannot list it: {}", folder.string(), failure.message());
    std::ranges::sort(paths);
    return paths;
}

std::vector<Path> picturesInFolder(const Path& folder) {
    std::vector<Path> paths = filesInFolder(folder, holdsPicture);
    if (paths.empty())
        fail("{}: this folder holds no {} image", folder.string(), imageFormats);
    return paths;
}

bool isInputData(const Path& path) {
    return isTensorFile(path) || isPictureFile(path) || isSoundFile(path) || extensionOf(path) == ".txt" ||
           isFolder(path);
}

InputData readInput(const std::vector<Path>& paths, const Node& input, const Progress& progress) {
    return readData(paths, input, false, progress);
}

InputData readSamples(const std::vector<Path>& paths, const Node& input, const Progress& progress) {
    const auto* shape = attributeOf<Shape>(input, "shape");
    if (!shape)
        fail("{}: give it a shape first", input.name);
    if (input.attributes.contains("entries"))
        fail("{}: a table can be given only on the command line", input.name);
    InputData data = readData(paths, input, true, progress);
    withErrorContext(paths.front().string(), [&] {
        if (data.arePictures)
            requirePictureAxes(shape);
        else
            data.tensor = asSamplesOf(input, *shape, data.tensor);
    });
    return data;
}

std::vector<const Node*> otherInputsIn(const Path& file, const Graph& graph, const Node& input) {
    if (extensionOf(file) != ".npz" && extensionOf(file) != ".safetensors")
        return {};
    const Texts names = listTensors(file);
    std::vector<const Node*> inputs = graph.nodesOf(own::input);
    std::erase_if(inputs, [&](const Node* other) {
        return other->id == input.id || other->hasInput(0) ||
               std::ranges::count(names, interfaceName(*other)) == 0;
    });
    return inputs;
}

} // namespace ty
