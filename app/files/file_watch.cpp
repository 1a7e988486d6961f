#include "app/files/file_watch.h"

#include <QCryptographicHash>
#include <QFileInfo>

namespace ty::app {

FileWatch::FileWatch() {
    settling_.setSingleShot(true);
    settling_.setInterval(300);
    settling_.callOnTimeout(this, &FileWatch::check);
    for (const auto signal : {&QFileSystemWatcher::fileChanged, &QFileSystemWatcher::directoryChanged}) {
        connect(&watcher_, signal, this, [this] {
            if (!settling_.isActive())
                settling_.start();
        });
    }
}

QString FileWatch::fingerprintOf(const QString& path) {
    QFile file(path);
    QCryptographicHash hash(QCryptographicHash::Sha256);
    return !path.isEmpty() && file.open(QIODevice::ReadOnly) && hash.addData(&file) ? hash.result().toHex()
                                                                                    : QString();
}

void FileWatch::watch(const QString& path, const QString& fingerprint) {
    if (const QStringList watched = watcher_.files() + watcher_.directories(); !watched.isEmpty())
        watcher_.removePaths(watched);
    path_ = path;
    reported_ = known_ = fingerprint;
    if (path.isEmpty())
        return;
    watcher_.addPath(QFileInfo(path).absolutePath()); // A file that is replaced is watched no longer.
    settling_.start();
}

bool FileWatch::isChanged() const {
    const QString present = fingerprintOf(path_);
    return !present.isEmpty() && present != known_;
}

void FileWatch::check() {
    const QString present = fingerprintOf(path_);
    if (!present.isEmpty() && watcher_.files().isEmpty())
        watcher_.addPath(path_);
    if (std::exchange(reported_, present) == present || present == known_)
        return;
    if (present.isEmpty())
        emit removed();
    else
        emit changed();
}

} // namespace ty::app
