#include "engine/data/column.h"

#include "engine/core/error.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/text.h"
#include "engine/formats/npy.h"
#include "engine/formats/zip.h"
#include "engine/io/tensor_file.h"

#include <algorithm>
#include <future>
#include <map>
#include <zlib.h>

namespace ty {
namespace {

/// A larger file stays on disk, and each sample is read when it is wanted.
constexpr std::uintmax_t mostBytesInMemory = std::uintmax_t{64} << 20;
constexpr std::size_t longestIdxHeader = 4 + 4 * 255;

bool isLarge(const Path& path) {
    return std::filesystem::is_regular_file(path) && std::filesystem::file_size(path) > mostBytesInMemory;
}

std::string headerOfLarge(const Path& path) {
    std::string start(1 << 16, '\0');
    readFilePart(path, 0, std::as_writable_bytes(std::span(start)));
    return start;
}

Column describedColumn(const std::string& file, ElementType element, const Extents& whole) {
    if (whole.empty() || !isNumber(element) || elementCount(whole) == 0)
        fail("it holds {} {}, which cannot be samples", nameOf(element), toString(whole));
    return {file, element, whole[0], {whole.begin() + 1, whole.end()}};
}

void requireExactBytes(const Column& column, std::uintmax_t bytes) {
    if (const std::uintmax_t needed = column.count * column.sampleBytes(); bytes != needed)
        fail("{} of {} would take {} bytes, but it has {}", formatCount(column.count, "sample"),
             toString(column.extents), needed, bytes);
}

Column leftOnDisk(Column column, const Path& path, std::size_t offset) {
    requireExactBytes(column, std::filesystem::file_size(path) - offset);
    column.read = [path, offset, bytes = column.sampleBytes()](std::int64_t sample, std::byte* target) {
        withErrorContext(path.string(),
                         [&] { readFilePart(path, offset + sample * bytes, {target, bytes}); });
    };
    return column;
}

std::pair<ElementType, Extents> idxHeaderOf(std::string_view content) {
    static const std::map<char, ElementType> elements{{8, ElementType::U8},   {9, ElementType::I8},
                                                      {11, ElementType::I16}, {12, ElementType::I32},
                                                      {13, ElementType::F32}, {14, ElementType::F64}};
    if (content.size() < 4 || content[0] != 0 || content[1] != 0 || !elements.contains(content[2])) {
        rejectKnownWrongFormats(content);
        fail("it is not an IDX file");
    }
    Extents extents(static_cast<unsigned char>(content[3]));
    if (content.size() < 4 + 4 * extents.size())
        fail("the file is cut short, inside its header");
    for (std::size_t at = 0; at < 4 * extents.size(); ++at)
        extents[at / 4] = extents[at / 4] * 256 + static_cast<unsigned char>(content[4 + at]);
    return {elements.at(content[2]), extents};
}

/// Decompresses no more than the header promises. zlib reads an uncompressed file unchanged.
std::string unpackedIdx(const Path& path) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    std::string content;
    int status = file ? Z_OK : Z_ERRNO;
    const auto readUpTo = [&](std::size_t size) {
        std::vector<char> piece(1 << 16);
        while (status == Z_OK && gzeof(file.get()) == 0 && content.size() < size) {
            content.append(piece.data(), std::max(gzread(file.get(), piece.data(), piece.size()), 0));
            gzerror(file.get(), &status);
        }
        if (status != Z_OK)
            fail("the gzip file is cut short or damaged");
    };
    readUpTo(longestIdxHeader);
    const auto [element, extents] = idxHeaderOf(content);
    const std::size_t promised = longestIdxHeader + elementCount(extents) * bytesOf(element);
    if (gzeof(file.get()) == 0)
        requireUnpackable(promised);
    readUpTo(promised);
    if (gzeof(file.get()) == 0)
        fail("it holds more than the {} that its header states", toString(extents));
    return content;
}

Column readIdx(const Path& path) {
    const bool staysOnDisk = !readFileStart(path).starts_with("\x1f\x8b") && isLarge(path);
    const auto content =
        std::make_shared<const std::string>(staysOnDisk ? headerOfLarge(path) : unpackedIdx(path));
    const auto [element, extents] = idxHeaderOf(*content);
    const std::size_t offset = 4 + 4 * extents.size();
    Column column = describedColumn(path.string(), element, extents);
    const std::size_t bytes = column.sampleBytes();
    if (staysOnDisk) {
        column = leftOnDisk(column, path, offset);
    } else {
        requireExactBytes(column, content->size() - offset);
        column.read = [content, offset, bytes](std::int64_t sample, std::byte* target) {
            std::ranges::copy(asBytes(*content).subspan(offset + sample * bytes, bytes), target);
        };
    }
    if (const std::size_t width = bytesOf(element); width > 1) {
        column.read = [bigEndian = column.read, bytes, width](std::int64_t sample, std::byte* target) {
            bigEndian(sample, target);
            for (std::size_t at = 0; at < bytes; at += width)
                std::reverse(target + at, target + at + width);
        };
    }
    return column;
}

} // namespace

std::string Column::placeOf(std::int64_t sample) const {
    return locate ? locate(sample) : std::format("{}: sample {}", file, sample);
}

Extents Column::shapeOf(std::int64_t sample) const {
    if (shapes)
        return (*shapes)[sample];
    Extents shape = extents;
    shape.insert(shape.begin(), 1);
    return shape;
}

Tensor Column::gather(std::span<const std::int64_t> samples) const {
    Extents whole = shapeOf(samples.front());
    const std::size_t bytes = elementCount(whole) * bytesOf(element);
    if (samples.size() > 1)
        whole[0] *= std::ssize(samples);
    // Each decoder holds a whole picture, which may be large.
    constexpr std::size_t mostDecoders = 16;
    const std::size_t readers = isDecoded
                                    ? std::min<std::size_t>({mostDecoders, samples.size(),
                                                             static_cast<std::size_t>(defaultThreads())})
                                    : 1;
    const auto readShare = [&](std::size_t share, std::byte* data) {
        for (std::size_t at = samples.size() * share / readers; at < samples.size() * (share + 1) / readers;
             ++at)
            read(samples[at], data + at * bytes);
    };
    return {element, whole, [&](std::byte* data) {
                std::vector<std::future<void>> others;
                for (std::size_t share = 1; share < readers; ++share)
                    others.push_back(std::async(std::launch::async, readShare, share, data));
                readShare(0, data);
                for (std::future<void>& other : others)
                    other.get();
            }};
}

Tensor TensorCache::get(std::int64_t key, const std::function<Tensor()>& read) {
    constexpr std::size_t mostCachedTensorBytes = std::size_t{512} << 20;
    std::unique_lock lock(mutex_);
    if (const auto known = tensors_.find(key); known != tensors_.end())
        return known->second;
    if (latest_ && latest_->first == key)
        return latest_->second;
    lock.unlock();
    Tensor values = read();
    lock.lock();
    latest_ = {key, values};
    if (bytes_ + values.bytes().size() <= mostCachedTensorBytes && tensors_.emplace(key, values).second)
        bytes_ += values.bytes().size();
    return values;
}

Column columnOf(const Tensor& array, const std::string& file) {
    Column column =
        withErrorContext(file, [&] { return describedColumn(file, array.element(), array.extents()); });
    column.read = [array, bytes = column.sampleBytes()](std::int64_t sample, std::byte* target) {
        std::ranges::copy(array.bytes().subspan(sample * bytes, bytes), target);
    };
    return column;
}

Column openNpyColumn(const Path& path) {
    const std::optional<Column> onDisk = withErrorContext(path.string(), [&]() -> std::optional<Column> {
        if (!isLarge(path))
            return std::nullopt;
        const NpyLayout layout = npyLayoutOf(headerOfLarge(path));
        if (layout.isFortranOrder || layout.isBigEndian)
            return std::nullopt;
        return leftOnDisk(describedColumn(path.string(), layout.element, layout.extents), path,
                          layout.offset);
    });
    return onDisk ? *onDisk : columnOf(loadTensor(path), path.string());
}

Column openIdxColumn(const Path& path) {
    return withErrorContext(path.string(), [&] { return readIdx(path); });
}

} // namespace ty
