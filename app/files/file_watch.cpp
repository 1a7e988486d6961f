#include "app/files/file_watch.h"

#include <QCryptographicHash>
#include <QFileInfo>

namespace ty::app {

FileWatch::FileWatch() {
    debounceTimer_.setSingleShot(true);
    debounceTimer_.setInterval(300);
    debounceTimer_.callOnTimeout(this, &FileWatch::check);
    for (const auto signal : {&QFileSystemWatcher::fileChanged, &QFileSystemWatcher::directoryChanged}) {
        connect(&watcher_, signal, this, [this] {
            if (!debounceTimer_.isActive())
                debounceTimer_.start();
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
    // The folder is watched too, because QFileSystemWatcher drops a file that is replaced.
    watcher_.addPath(QFileInfo(path).absolutePath());
    debounceTimer_.start();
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
