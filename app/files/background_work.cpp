#include "app/files/background_work.h"

#include "app/files/dialogs.h"
#include "widgets/common/plain_text.h"

#include <QDialog>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QVBoxLayout>
#include <atomic>
#include <future>

namespace ty::app {
namespace {

constexpr std::chrono::milliseconds withoutDialog(100);
constexpr int pollMs = 10;
constexpr int progressSteps = 1'000;

struct JobCancelled : std::exception {};

struct JobState {
    std::atomic<double> done = 0;
    std::atomic<bool> isCancelled = false;
};

/// A modal progress dialog. It stays open until the job has ended, even after Cancel, because the job refers
/// to its caller's variables.
class JobDialog : public QDialog {
public:
    JobDialog(QWidget& window, const QString& title, bool mayCancel, JobState& state,
              const std::future<void>& job)
        : QDialog(&window), state_(state), title_(ui::makeLabel(title)), cancel_(new QPushButton("Cancel")) {
        setWindowTitle("Tensoryard");
        setObjectName("progress");
        setMinimumWidth(380);
        title_->setWordWrap(true);
        auto* bar = new QProgressBar;
        bar->setTextVisible(false);
        bar->setMaximum(0);
        auto* column = new QVBoxLayout(this);
        column->setContentsMargins(18, 16, 18, 14);
        column->setSpacing(12);
        column->addWidget(title_);
        column->addWidget(bar);
        column->addWidget(cancel_, 0, Qt::AlignRight);
        cancel_->setVisible(mayCancel);
        cancel_->setAutoDefault(false);
        connect(cancel_, &QPushButton::clicked, this, &QDialog::reject);
        poll_.callOnTimeout(this, [this, bar, &job] {
            bar->setMaximum(state_.done > 0 ? progressSteps : 0); // 0 shows only that it is busy.
            bar->setValue(qRound(state_.done * progressSteps));
            if (job.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
                accept();
        });
        poll_.start(pollMs);
    }

    void reject() override {
        if (cancel_->isHidden())
            return;
        state_.isCancelled = true;
        cancel_->setEnabled(false);
        title_->setText("Cancelling…");
    }

private:
    JobState& state_;
    QLabel* title_;
    QPushButton* cancel_;
    QTimer poll_;
};

} // namespace

bool BackgroundWork::read(const QString& title, const QString& failure,
                          const std::function<void(const Progress&)>& job) {
    return run(title, failure, true, job);
}

bool BackgroundWork::write(const QString& title, const QString& failure, const std::function<void()>& job) {
    return run(title, failure, false, [&](const Progress&) { job(); });
}

bool BackgroundWork::run(const QString& title, const QString& failure, bool mayCancel,
                         const std::function<void(const Progress&)>& job) {
    JobState state;
    live_.setSuspended(true);
    std::future<void> result = std::async(std::launch::async, job, [&state](double done) {
        if (state.isCancelled)
            throw JobCancelled();
        state.done = done;
    });
    if (result.wait_for(withoutDialog) != std::future_status::ready)
        JobDialog(window_, title, mayCancel, state, result).exec();
    result.wait();
    live_.setSuspended(false);
    if (state.isCancelled)
        return false;
    try {
        result.get();
        return true;
    } catch (const std::bad_alloc&) {
        report(window_, failure, "There is not enough memory.");
    } catch (const std::exception& error) {
        report(window_, failure, error.what());
    }
    return false;
}

} // namespace ty::app
