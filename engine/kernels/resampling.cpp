#include "engine/kernels/resampling.h"

namespace ty::kernels {

void Resampling::operator()(const float* input, float* result, float* scratch) const {
    const Size height = std::ssize(down);
    const Size width = std::ssize(across);
    forEachTask(pictures * height, processor.threads, [&](Size row, int thread) {
        const float* picture = input + row / height * pictureSize;
        const std::vector<Tap>& rows = down[row % height];
        float* blended = scratch + thread * roundedUp(rowSize, widestVector);
        processor.table->blend(picture, rows, rowSize, blended);
        float* pixel = result + row * width * channels;
        for (const std::vector<Tap>& columns : across) {
            if (rows.empty() || columns.empty())
                std::fill_n(pixel, channels, fill);
            else
                processor.table->blend(blended, columns, channels, pixel);
            pixel += channels;
        }
    });
}

} // namespace ty::kernels
