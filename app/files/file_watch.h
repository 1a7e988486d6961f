#pragma once

#include <QFileSystemWatcher>
#include <QTimer>

namespace ty::app {

/// Tells when something else has changed or removed a file. It goes by content, so touching the file is no
/// change.
class FileWatch : public QObject {
    Q_OBJECT

public:
    FileWatch();

    /// Empty for a file that cannot be read.
    static QString fingerprintOf(const QString& path);

    /// `fingerprint` is of the content that we know. An empty path watches nothing.
    void watch(const QString& path, const QString& fingerprint);
    const QString& fingerprint() const { return known_; }

    /// There is a file, and it is not the one that we know.
    bool isChanged() const;

signals:
    void changed();
    void removed();

private:
    void check();

    QFileSystemWatcher watcher_;
    QTimer settling_; ///< Another program's save is often several steps.
    QString path_;
    QString known_;
    QString reported_;
};

} // namespace ty::app
