#include "app/files/inbox.h"

#include "app/files/dialogs.h"
#include "widgets/common/offer_bar.h"

#include <QApplication>
#include <QDir>
#include <QTime>

#include <unistd.h>

namespace ty::app {

Inbox::Inbox(int descriptor, ui::Document& document, DocumentFiles& files, ui::OfferBar& bar, QObject* parent)
    : QObject(parent),
      document_(document),
      files_(files),
      bar_(bar),
      folder_(QDir::tempPath() + "/tensoryard-XXXXXX"),
      notifier_(descriptor, QSocketNotifier::Read) {
    if (!folder_.isValid())
        fail("{}: {}", QDir::tempPath().toStdString(), folder_.errorString().toStdString());
    connect(&notifier_, &QSocketNotifier::activated, this, &Inbox::read);
    offerTimer_.setInterval(50);
    offerTimer_.callOnTimeout(this, &Inbox::offerLatest);
}

void Inbox::read() {
    std::array<char, 4096> bytes{};
    const ssize_t count = ::read(static_cast<int>(notifier_.socket()), bytes.data(), bytes.size());
    if (count <= 0) {
        notifier_.setEnabled(count < 0 && errno == EINTR);
        return;
    }
    QByteArrayList lines = unfinishedLine_.append(bytes.data(), count).split('\n');
    unfinishedLine_ = lines.takeLast();
    for (const QByteArray& line : lines) {
        forgetLatest();
        latest_ = QFile::decodeName(QByteArray::fromPercentEncoding(line));
        offerTimer_.start();
    }
}

void Inbox::offerLatest() {
    // A dialog, a menu or a drag is at work on the present document.
    if (QApplication::activeModalWidget() || QApplication::activePopupWidget() ||
        QApplication::mouseButtons() != Qt::NoButton)
        return;
    offerTimer_.stop();
    if (document_.history().isClean() && !document_.isLocked())
        return openLatest();
    bar_.offer("Python has sent " + QFileInfo(latest_).completeBaseName() +
                   ", but your work here is not saved.",
               {{"Open it", [this] { openLatest(); }}, {"Keep mine", [this] { forgetLatest(); }}});
}

void Inbox::openLatest() {
    const Graph before = document_.graph();
    const QString name =
        files_.displayName() + " as it was until " + QTime::currentTime().toString("HH:mm:ss");
    // Another path may arrive while this one is read.
    const QString path = std::exchange(latest_, {});
    const bool isOpen = isInFolder(path) ? files_.openCopy(path) : files_.open(path);
    if (isInFolder(path))
        QFileInfo(path).dir().removeRecursively();
    if (!isOpen)
        return;
    emit opened();
    if (before.size() > 0)
        bar_.offer(
            "Python has sent a new version.",
            {{"Compare with the one before", [this, before, name] { emit comparisonWanted(before, name); }},
             {"Dismiss"}});
}

bool Inbox::isInFolder(const QString& path) const {
    return realPath(toPath(path)).parent_path().parent_path() == realPath(toPath(folder()));
}

void Inbox::forgetLatest() {
    if (const QString path = std::exchange(latest_, {}); !path.isEmpty() && isInFolder(path))
        QFileInfo(path).dir().removeRecursively();
}

} // namespace ty::app
