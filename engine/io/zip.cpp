#include "engine/io/zip.h"

#include "engine/core/error.h"
#include "engine/core/memory_limit.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <zlib.h>

namespace ty {
namespace {

/// In a field of four bytes, it says that the number is in a Zip64 record.
constexpr std::uint64_t zip64Mark = 0xFFFFFFFF;

[[noreturn]] void failAsDamagedZip() { fail("the archive is cut short or damaged"); }

std::uint64_t zipField(std::string_view record, std::size_t offset, std::size_t size) {
    if (offset + size > record.size())
        failAsDamagedZip();
    std::uint64_t number = 0;
    record.copy(reinterpret_cast<char*>(&number), size, offset);
    return number;
}

/// The sizes come from the file, so they are checked before anything is allocated.
std::string zipPart(const Path& path, std::uint64_t offset, std::uint64_t size) {
    const std::uint64_t whole = std::filesystem::file_size(path);
    if (offset > whole || size > whole - offset)
        failAsDamagedZip();
    requireMemory(size, "reading it");
    std::string part(size, '\0');
    readFilePart(path, offset, std::as_writable_bytes(std::span(part)));
    return part;
}

std::string centralDirectory(const Path& path) {
    constexpr std::uint64_t locatorBytes = 20;
    constexpr std::uint64_t longestTail = locatorBytes + 22 + 0xFFFF;
    const std::uint64_t whole = std::filesystem::file_size(path);
    const std::string tail =
        zipPart(path, whole - std::min(whole, longestTail), std::min(whole, longestTail));
    const std::size_t end = tail.rfind("PK\5\6");
    if (end == std::string::npos || end + 22 > tail.size())
        failAsDamagedZip();
    if (end < locatorBytes || tail.compare(end - locatorBytes, 4, "PK\6\7") != 0)
        return zipPart(path, zipField(tail, end + 16, 4), zipField(tail, end + 12, 4));
    const std::string record = zipPart(path, zipField(tail, end - locatorBytes + 8, 8), 56);
    return zipPart(path, zipField(record, 48, 8), zipField(record, 40, 8));
}

void widenFromZip64(ZipEntry& entry, std::string_view extras) {
    for (std::size_t at = 0; at + 4 <= extras.size(); at += 4 + zipField(extras, at + 2, 2)) {
        if (zipField(extras, at, 2) != 1)
            continue;
        std::size_t next = at + 4;
        for (std::uint64_t* number : {&entry.bytes, &entry.packedBytes, &entry.headerOffset}) {
            if (*number == zip64Mark)
                *number = zipField(extras, std::exchange(next, next + 8), 8);
        }
    }
}

std::string zipFields(std::size_t size, std::initializer_list<std::uint64_t> numbers) {
    std::string fields;
    for (const std::uint64_t number : numbers) {
        if (number >> (8 * size) != 0)
            fail("it is too large for a plain zip archive");
        fields.append(reinterpret_cast<const char*>(&number), size);
    }
    return fields;
}

std::string packedPart(const Path& path, const ZipEntry& entry, std::uint64_t size) {
    constexpr std::size_t fixedBytes = 30;
    if (entry.method != 0 && entry.method != Z_DEFLATED)
        fail("it is compressed by method {}, and only deflate can be read", entry.method);
    const std::string header = zipPart(path, entry.headerOffset, fixedBytes);
    return zipPart(path, entry.headerOffset + fixedBytes + zipField(header, 26, 2) + zipField(header, 28, 2),
                   size);
}

std::string inflated(std::string packed, std::uint64_t bytes) {
    constexpr std::uint64_t bestRatio = 1'032;
    if (bytes / bestRatio > packed.size())
        failAsDamagedZip();
    requireUnpackable(bytes);
    std::string content(bytes, '\0');
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                    .next_out = reinterpret_cast<Bytef*>(content.data())};
    int status = inflateInit2(&stream, -MAX_WBITS);
    // zlib takes at most 4 GB at a time.
    constexpr std::uint64_t most = std::numeric_limits<uInt>::max();
    while (status == Z_OK) {
        stream.avail_in = std::min<std::uint64_t>(packed.size() - stream.total_in, most);
        stream.avail_out = std::min<std::uint64_t>(bytes - stream.total_out, most);
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    if (status != Z_STREAM_END)
        failAsDamagedZip();
    return content;
}

} // namespace

void requireUnpackable(std::uint64_t bytes) {
    constexpr std::uint64_t maxUnpackedGiB = 8;
    if (bytes > maxUnpackedGiB << 30U)
        fail("it unpacks to more than {} GiB; unpack it, so that it can be read from disk", maxUnpackedGiB);
    requireMemory(2 * bytes, "unpacking it"); // What is unpacked is copied once more.
}

std::vector<ZipEntry> listZip(const Path& path) {
    constexpr std::size_t fixedBytes = 46;
    if (!readFileStart(path).starts_with("PK"))
        fail("it is not a zip archive");
    const std::string directory = centralDirectory(path);
    std::vector<ZipEntry> entries;
    for (std::string_view rest = directory; !rest.empty();) {
        const std::size_t nameBytes = zipField(rest, 28, 2);
        const std::size_t extraBytes = zipField(rest, 30, 2);
        const std::size_t recordBytes = fixedBytes + nameBytes + extraBytes + zipField(rest, 32, 2);
        if (!rest.starts_with("PK\1\2") || recordBytes > rest.size())
            failAsDamagedZip();
        if ((zipField(rest, 8, 2) & 1U) != 0)
            fail("the archive is encrypted");
        entries.push_back({std::string(rest.substr(fixedBytes, nameBytes)), zipField(rest, 10, 2),
                           zipField(rest, 16, 4), zipField(rest, 20, 4), zipField(rest, 24, 4),
                           zipField(rest, 42, 4)});
        widenFromZip64(entries.back(), rest.substr(fixedBytes + nameBytes, extraBytes));
        rest.remove_prefix(recordBytes);
    }
    return entries;
}

std::string readZipEntryStart(const Path& path, const ZipEntry& entry) {
    constexpr std::uint64_t startBytes = 4096;
    std::string packed = packedPart(path, entry, std::min(entry.packedBytes, startBytes));
    if (entry.method != Z_DEFLATED)
        return packed;
    std::string start(startBytes, '\0');
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                    .avail_in = static_cast<uInt>(packed.size()),
                    .next_out = reinterpret_cast<Bytef*>(start.data()),
                    .avail_out = startBytes};
    inflateInit2(&stream, -MAX_WBITS);
    inflate(&stream, Z_SYNC_FLUSH);
    inflateEnd(&stream);
    return start.substr(0, stream.total_out);
}

void writeZip(const Path& path, const std::vector<std::pair<std::string, std::string>>& files) {
    constexpr std::uint64_t version = 20;
    constexpr std::uint64_t namesAreUtf8 = 1U << 11U;
    constexpr std::uint64_t firstOfJanuary1980 = 0x21;
    std::string archive;
    std::string directory;
    for (const auto& [name, content] : files) {
        const std::uint64_t checksum =
            crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
        const std::string common = zipFields(2, {version, namesAreUtf8, 0, 0, firstOfJanuary1980}) +
                                   zipFields(4, {checksum, content.size(), content.size()}) +
                                   zipFields(2, {name.size(), 0});
        directory.append("PK\1\2")
            .append(zipFields(2, {version}))
            .append(common)
            .append(zipFields(2, {0, 0, 0}));
        directory.append(zipFields(4, {0, archive.size()})).append(name);
        archive.append("PK\3\4").append(common).append(name).append(content);
    }
    replaceFile(path, {archive, directory,
                       "PK\5\6" + zipFields(2, {0, 0, files.size(), files.size()}) +
                           zipFields(4, {directory.size(), archive.size()}) + zipFields(2, {0})});
}

std::string readZipEntry(const Path& path, const ZipEntry& entry) {
    std::string content = packedPart(path, entry, entry.packedBytes);
    if (entry.method == Z_DEFLATED)
        content = inflated(std::move(content), entry.bytes);
    if (crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()) != entry.checksum)
        fail("its checksum is wrong, so the archive is damaged");
    return content;
}

} // namespace ty
