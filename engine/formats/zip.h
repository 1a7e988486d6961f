#pragma once

#include "engine/core/os/files.h"

#include <cstdint>
#include <memory>

struct zip;

/// Zip archives, through libzip. Errors are thrown as Error.
namespace ty {

/// Reads single files out of an archive, without reading the rest.
class ZipArchive {
public:
    explicit ZipArchive(const Path& path);

    /// In the archive's order. The other functions take an index into this.
    const std::vector<std::string>& names() const { return names_; }

    std::string read(std::size_t index) const;
    /// The file's first few thousand bytes, whose checksum is not verified.
    std::string readStart(std::size_t index) const;

private:
    std::uint64_t sizeOf(std::size_t index) const;
    std::string readUpTo(std::size_t index, std::uint64_t bytes) const;

    std::shared_ptr<zip> archive_;
    std::vector<std::string> names_;
};

/// Takes names and contents, and stores them uncompressed.
void writeZip(const Path& path, const std::vector<std::pair<std::string, std::string>>& files);

/// Throws Error if `bytes` of decompressed data would exceed the size limit or the available memory.
void requireUnpackable(std::uint64_t bytes);

} // namespace ty
