#include "widgets/panels/problems_panel.h"

#include "widgets/canvas/node_item.h"
#include "widgets/common/theme.h"

namespace ty::ui {
namespace {

QIcon severityIcon(Severity severity) {
    constexpr int scale = 3;
    QPixmap pixmap(16 * scale, 16 * scale);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.scale(scale, scale);
    paintSeverity(painter, QRectF(1, 1, 14, 14), severity);
    painter.end();
    QIcon icon(pixmap);
    icon.addPixmap(pixmap, QIcon::Selected);
    return icon;
}

} // namespace

ProblemsPanel::ProblemsPanel(const Document& document, const LiveRun& live)
    : document_(document), live_(live) {
    setObjectName("problems");
    setAccessibleName("Problems");
    setHint("No problems. Whatever stops a node from running is listed here.");
    setViewportMargins(10, 6, 4, 2);
    setFont(uiFont(13));
    setSpacing(1);
    setWordWrap(true);
    setVerticalScrollMode(ScrollPerPixel);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    connect(this, &QListWidget::itemClicked, this, &ProblemsPanel::choose);
    connect(this, &QListWidget::itemActivated, this, &ProblemsPanel::choose);
    connect(&document, &Document::changed, this, &ProblemsPanel::refresh);
    connect(&live.store(), &ResultStore::updated, this, &ProblemsPanel::refresh);
}

void ProblemsPanel::refresh() {
    std::vector<Diagnostic> problems = live_.store().problems();
    for (Diagnostic& problem : problems) {
        if (document_.graph().contains(problem.node))
            problem.message = describe(document_.graph(), problem);
    }
    if (problems == shown_)
        return;
    shown_ = std::move(problems);
    clear();
    const std::array icons{severityIcon(Severity::Warning), severityIcon(Severity::Error)};
    for (const Diagnostic& problem : shown_)
        addItem(
            new QListWidgetItem(icons[static_cast<std::size_t>(problem.severity)], toQt(problem.message)));
    emit countChanged(count());
}

void ProblemsPanel::choose(const QListWidgetItem* item) {
    if (const NodeId id = shown_.at(row(item)).node; document_.graph().contains(id))
        emit nodeChosen(id);
}

} // namespace ty::ui
