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

/// Reads enough of the file's first bytes to identify its format. Throws as readFile does.
std::string readFileStart(const Path& path);

/// Fills `target` from `offset` on. Throws Error when the file ends first.
void readFilePart(const Path& path, std::uint64_t offset, std::span<std::byte> target);

/// Writes `pieces` atomically: after an interruption, the path holds either its old content or all of the
/// new. An existing file keeps its permissions, and a new file takes those of `sibling` if that exists.
/// Throws Error.
void replaceFile(const Path& path, const std::vector<std::string_view>& pieces, const Path& sibling = {});

/// A token that changes whenever the file is written or replaced. Empty if the file does not exist.
std::string revisionOf(const Path& path);

/// The absolute path, with symbolic links resolved as far as the path exists.
Path realPath(const Path& path);

/// The file's extension in lower case, including the dot.
std::string extensionOf(const Path& path);

/// Resolves `name`, which the file at `model` refers to, in the model's folder. Throws Error if the name
/// leads out of that folder, or if a symbolic link does and TENSORYARD_FOLLOW_LINKS is not 1.
Path fileBeside(const Path& model, const std::string& name);

/// Throws an Error that names the format if `content` is something often mistaken for a model or tensor, such
/// as a Git LFS pointer or a web page.
void rejectKnownWrongFormats(std::string_view content);

} // namespace ty
