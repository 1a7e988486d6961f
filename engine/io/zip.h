#pragma once

#include "engine/io/files.h"

#include <cstdint>

/// Reads single files out of a zip archive, Zip64 included, without reading the rest. Throws Error.
namespace ty {

struct ZipEntry {
    std::string name;
    std::uint64_t method = 0;
    std::uint64_t checksum = 0;
    std::uint64_t packedBytes = 0;
    std::uint64_t bytes = 0;
    std::uint64_t headerOffset = 0;
};

std::vector<ZipEntry> listZip(const Path& path);
std::string readZipEntry(const Path& path, const ZipEntry& entry);

/// Throws Error if compressed data may not grow to this size.
void requireUnpackable(std::uint64_t bytes);

} // namespace ty
