#include "widgets/tensors/tensor_index.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "widgets/common/plain_text.h"

#include <QStringList>
#include <cmath>

namespace ty::ui {

Extents indexAtOffset(const Extents& extents, std::int64_t offset) {
    Extents index(extents.size());
    for (std::size_t axis = extents.size(); axis-- > 0; offset /= extents[axis])
        index[axis] = offset % extents[axis];
    return index;
}

QString formatIndex(const Extents& extents, std::int64_t offset) {
    const auto toText = [](std::int64_t position) { return std::to_string(position); };
    return toQt(std::format("[{}]", join(indexAtOffset(extents, offset), ", ", toText)));
}

std::int64_t parseIndex(const Extents& extents, const QString& text) {
    const QStringList words =
        QString(text).remove('[').remove(']').replace(',', ' ').split(' ', Qt::SkipEmptyParts);
    const Extents sizes = words.size() == 1 ? Extents{elementCount(extents)} : extents;
    if (words.size() != std::ssize(sizes))
        fail("{} needs {}, or one that counts through all its elements", toString(extents),
             formatCount(std::ssize(extents), "number"));
    std::int64_t offset = 0;
    for (int axis = 0; axis < words.size(); ++axis) {
        const std::optional<std::int64_t> position = parseNumber<std::int64_t>(words[axis].toStdString());
        if (!position)
            fail("'{}' is not a whole number", words[axis].toStdString());
        if (*position < -sizes[axis] || *position >= sizes[axis])
            fail("{} is out of range: {} from 0 to {}", *position,
                 words.size() == 1 ? "the elements count" : std::format("axis {} counts", axis),
                 sizes[axis] - 1);
        offset = offset * sizes[axis] + (*position + sizes[axis]) % sizes[axis];
    }
    return offset;
}

QString describeCell(const Extents& extents, const Planes& planes, std::int64_t cell, int channels) {
    const auto& [starts, rows, columns, keepsPeaks] = planes.window;
    const std::int64_t area = rows.cellCount * columns.cellCount;
    const Extents first = indexAtOffset(extents, planes.indexOf(cell));
    const Extents last = indexAtOffset(extents, planes.indexOf(cell + (channels - 1) * area));
    std::vector<std::string> positions(extents.size());
    std::ranges::transform(first, last, positions.begin(), [](std::int64_t from, std::int64_t to) {
        return from == to ? std::to_string(from) : std::format("{}–{}", from, to);
    });
    std::string text = std::format("[{}] = {}", join(positions, ", "), formatElement(planes.values, cell));
    for (int channel = 1; channel < channels; ++channel)
        text += ", " + formatElement(planes.values, cell + channel * area);

    const std::int64_t height = rows.sizeOfCell(cell % area / columns.cellCount);
    const std::int64_t width = columns.sizeOfCell(cell % columns.cellCount);
    if (height * width > 1) {
        const char* role = !keepsPeaks                          ? "first pixel"
                           : std::isnan(planes.values.at(cell)) ? "first NaN"
                                                                : "largest magnitude";
        text += std::format(" · {} of {}×{}", role, height, width);
    }
    return toQt(text);
}

} // namespace ty::ui
