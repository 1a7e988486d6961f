#include "engine/formats/zip.h"

#include "engine/core/error.h"
#include "engine/core/os/memory_limit.h"

#include <algorithm>
#include <zip.h>

namespace ty {
namespace {

[[noreturn]] void failReadingZip(int code) {
    switch (code) {
    case ZIP_ER_CRC: fail("its checksum is wrong, so the archive is damaged");
    case ZIP_ER_NOPASSWD:
    case ZIP_ER_ENCRNOTSUPP: fail("the archive is encrypted");
    case ZIP_ER_COMPNOTSUPP: fail("it is compressed by a method that cannot be read; use deflate");
    case ZIP_ER_MEMORY: throw std::bad_alloc();
    default: fail("the archive is cut short or damaged");
    }
}

void requireZipWritten(bool succeeded) {
    if (!succeeded)
        fail("the archive could not be made");
}

} // namespace

ZipArchive::ZipArchive(const Path& path) {
    if (!readFileStart(path).starts_with("PK"))
        fail("it is not a zip archive");
    int code = 0;
    archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
    if (!archive_)
        failReadingZip(code);
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
        const char* name = zip_get_name(archive_.get(), index, ZIP_FL_ENC_RAW);
        names_.emplace_back(name ? name : "");
    }
}

std::uint64_t ZipArchive::sizeOf(std::size_t index) const {
    constexpr std::uint64_t bestDeflateRatio = 1'032;
    zip_stat_t status;
    // The size comes from the file, so it is checked before that much is allocated.
    if (zip_stat_index(archive_.get(), index, 0, &status) != 0 ||
        (status.comp_method <= ZIP_CM_DEFLATE && status.size / bestDeflateRatio > status.comp_size))
        failReadingZip(ZIP_ER_INCONS);
    if (status.comp_method == ZIP_CM_STORE)
        requireMemory(status.size, "reading it");
    else
        requireUnpackable(status.size);
    return status.size;
}

std::string ZipArchive::readUpTo(std::size_t index, std::uint64_t bytes) const {
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive_.get(), index, 0),
                                                                 zip_fclose);
    if (!file)
        failReadingZip(zip_error_code_zip(zip_get_error(archive_.get())));
    std::string content(bytes, '\0');
    std::size_t filled = 0;
    for (zip_int64_t count = 1; filled < bytes && count != 0; filled += count) {
        count = zip_fread(file.get(), content.data() + filled, bytes - filled);
        if (count < 0)
            failReadingZip(zip_error_code_zip(zip_file_get_error(file.get())));
    }
    content.resize(filled);
    return content;
}

std::string ZipArchive::read(std::size_t index) const {
    // libzip verifies the checksum only when it meets the end, so this asks for one byte more.
    const std::uint64_t size = sizeOf(index);
    std::string content = readUpTo(index, size + 1);
    if (content.size() != size)
        failReadingZip(ZIP_ER_INCONS);
    return content;
}

std::string ZipArchive::readStart(std::size_t index) const {
    constexpr std::uint64_t startBytes = 4096;
    return readUpTo(index, startBytes);
}

void writeZip(const Path& path, const std::vector<std::pair<std::string, std::string>>& files) {
    // The archive is made in memory, so that replaceFile() can put it in place.
    const std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> memory(
        zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
    std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
        zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr), zip_discard);
    requireZipWritten(archive != nullptr);
    zip_source_keep(memory.get());
    zip_set_archive_flag(archive.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
    for (const auto& [name, content] : files) {
        constexpr zip_uint16_t firstOfJanuary1980 = 0x21; // A fixed date makes the file reproducible.
        zip_source_t* source = zip_source_buffer(archive.get(), content.data(), content.size(), 0);
        const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), source, ZIP_FL_OVERWRITE);
        if (index < 0)
            zip_source_free(source);
        requireZipWritten(index >= 0 &&
                          zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0 &&
                          zip_file_set_dostime(archive.get(), index, 0, firstOfJanuary1980, 0) == 0);
    }
    requireZipWritten(zip_close(archive.get()) == 0);
    std::ignore = archive.release(); // Closing it has freed it.

    zip_stat_t status;
    requireZipWritten(zip_source_stat(memory.get(), &status) == 0 && zip_source_open(memory.get()) == 0);
    std::string bytes(status.size, '\0');
    requireZipWritten(zip_source_read(memory.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
    replaceFile(path, {bytes});
}

void requireUnpackable(std::uint64_t bytes) {
    constexpr std::uint64_t maxUnpackedGiB = 8;
    if (bytes > maxUnpackedGiB << 30U)
        fail("it unpacks to more than {} GiB; unpack it, so that it can be read from disk", maxUnpackedGiB);
    requireMemory(2 * bytes, "unpacking it"); // What is unpacked is copied once more.
}

} // namespace ty
