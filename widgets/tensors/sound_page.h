#pragma once

#include "widgets/run/live_run.h"
#include "widgets/tensors/sound_player.h"
#include "widgets/tensors/tensor_page.h"

#include <QImage>

class QToolButton;

namespace ty::ui {

/// Shows a batch's first sample as sound. One long axis is a waveform, which can be played or shown as its
/// spectrogram. With a shorter axis too, it is a spectrogram already.
class SoundPage : public TensorPage {
public:
    explicit SoundPage(LiveRun& live);

    QString whyNotShown() const override;
    DigestWindow wanted() const override { return {.page = {}}; }
    QWidget* controls() const override { return controls_; }
    bool needsControls() const override { return isWaveform(); }

protected:
    void applyFacts(bool keepsViewState) override;
    bool canUse(const TensorDigest& /*digest*/) const override { return true; }
    void digestChanged() override;
    QString readingAt(QPointF point) const override;
    void paintEvent(QPaintEvent* event) override;

private:
    bool isWaveform() const { return rows_ == 1; }
    void adopt(const Tensor& tensor);
    void makeSpectrogram();
    void togglePlaying();
    QRectF area() const;
    double length() const;
    void drawWaveform(QPainter& painter) const;

    LiveRun& live_;
    QWidget* controls_;
    QToolButton* showsSpectrogram_;
    QToolButton* play_;
    std::int64_t rows_ = 1;
    std::int64_t columns_ = 1;
    bool isTimeFirst_ = false;
    bool isFetching_ = false;
    std::optional<TensorStatistics> fetchedFor_; ///< Tells whether a digest is of the values that are held.
    std::vector<float> values_;
    QImage spectrogram_;
    bool isPlaying_ = false;
    SoundPlayer player_;
};

} // namespace ty::ui
