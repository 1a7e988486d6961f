#pragma once

#include <QFileSystemWatcher>
#include <QTimer>

namespace ty::app {

/// Signals when another program has changed or removed a file. It compares contents, so a new timestamp alone
/// does not count.
class FileWatch : public QObject {
    Q_OBJECT

public:
    FileWatch();

    /// The SHA-256 of the file's contents in hex, or empty if the file cannot be read.
    static QString fingerprintOf(const QString& path);

    /// `fingerprint` identifies the expected contents. An empty path stops watching.
    void watch(const QString& path, const QString& fingerprint);
    const QString& fingerprint() const { return known_; }

    /// Whether the file exists and its contents differ from the expected contents.
    bool isChanged() const;

signals:
    void changed();
    void removed();

private:
    void check();

    QFileSystemWatcher watcher_;
    QTimer debounceTimer_; ///< Delays the check, because another program often saves in several steps.
    QString path_;
    QString known_;
    QString reported_;
};

} // namespace ty::app
