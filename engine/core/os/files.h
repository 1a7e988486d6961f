#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

/// Errors from here name the cause but not the file: callers put its name in front, once.
namespace ty {

using Path = std::filesystem::path;

/// The whole file. Throws Error when it is missing, a folder, unreadable or empty.
std::string readFile(const Path& path);

/// Enough of its first bytes to tell what it is. Throws as readFile does.
std::string readFileStart(const Path& path);

/// Fills `target` from `offset` on. Throws Error when the file ends first.
void readFilePart(const Path& path, std::uint64_t offset, std::span<std::byte> target);

/// Whenever it is cut off, the path holds its old content or all of the new. It keeps its permissions, or if
/// it is new takes those of `sibling`, where that exists. Throws Error.
void replaceFile(const Path& path, const std::vector<std::string_view>& pieces, const Path& sibling = {});

/// Changes whenever the file is written or replaced. Empty if there is none.
std::string revisionOf(const Path& path);

/// Absolute, with links followed as far as the path exists.
Path realPath(const Path& path);

/// In lower case, with its dot.
std::string extensionOf(const Path& path);

/// The file that the one at `model` names. Throws Error for a name that leads out of its folder, or a link
/// that does so without the user's leave.
Path fileBeside(const Path& model, const std::string& name);

/// Throws Error, saying what it is, for content that people often have in place of a model or tensor.
void rejectKnownWrongFormats(std::string_view content);

} // namespace ty
