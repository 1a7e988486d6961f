#pragma once

#include "engine/io/files.h"

#include <cstdint>

/// Reads single files out of a zip archive, Zip64 included, without reading the rest, and writes plain
/// archives. Throws Error.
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

/// Its first few thousand bytes, unchecked.
std::string readZipEntryStart(const Path& path, const ZipEntry& entry);

/// Names and contents, stored uncompressed. They may come to 4 GB.
void writeZip(const Path& path, const std::vector<std::pair<std::string, std::string>>& files);

/// Throws Error if compressed data may not grow to this size.
void requireUnpackable(std::uint64_t bytes);

} // namespace ty
