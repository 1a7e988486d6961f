#pragma once

#include <string_view>

namespace ty {

/// How an image file says that its pixels are to be turned, from 1 to 8. 1 is upright, and is also the
/// answer when it does not say or the record is damaged, as in a viewer.
int exifOrientation(std::string_view content);

} // namespace ty
