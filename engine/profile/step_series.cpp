#include "engine/profile/step_series.h"

#include <cmath>

namespace ty {

void StepSeries::VariedWork::add(const Work& work) {
    flops.add(work.flops);
    bytes.add(work.bytes);
}

void StepSeries::add(const StepTime& time) {
    const Work work{std::llround(time.flops / static_cast<double>(time.calls)), time.bytes / time.calls};
    if (time_.runs() == 0)
        first_ = work;
    if (!varied_ && work != first_) {
        VariedWork& varied = varied_.emplace(VariedWork{Series(window_), Series(window_)});
        for (std::size_t left = std::min<std::size_t>(time_.runs(), window_); left > 0; --left)
            varied.add(first_);
    }
    if (varied_)
        varied_->add(work);
    time_.add(time.durationNs, time.calls);
}

void StepSeries::applyMedianWork(StepInfo& info) const {
    if (varied_) {
        info.flops = varied_->flops.median();
        info.bytes = std::llround(varied_->bytes.median());
    } else if (first_ != Work()) {
        info.flops = static_cast<double>(first_.flops);
        info.bytes = first_.bytes;
    }
}

} // namespace ty
