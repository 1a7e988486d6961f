#pragma once

#include <string_view>

namespace ty {

/// The image's EXIF orientation, from 1 to 8. Returns 1, upright, if the record is missing or damaged, as
/// image viewers do.
int exifOrientation(std::string_view content);

} // namespace ty
