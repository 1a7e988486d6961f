#include "widgets/canvas/picture.h"

#include "engine/layout/layered_layout.h"
#include "widgets/canvas/canvas_scene.h"
#include "widgets/common/theme.h"

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QRegularExpression>
#include <QSvgGenerator>
#include <QtMath>

namespace ty::ui {
namespace {

void drawSceneOn(QPaintDevice& device, CanvasScene& scene, const QRect& area, double scale = 1) {
    QPainter painter(&device);
    painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    scene.render(&painter, QRectF({}, QSizeF(area.size()) * scale), area);
}

void writeSvg(QIODevice& output, CanvasScene& scene, const QRect& area) {
    QBuffer drawn;
    QSvgGenerator generator;
    generator.setOutputDevice(&drawn);
    generator.setResolution(72); // Font sizes are written in points, and at 72 dpi a point is a pixel.
    generator.setSize(area.size());
    generator.setViewBox(QRect({}, area.size()));
    generator.setTitle("Graph");
    generator.setDescription("Drawn by Tensoryard");
    drawSceneOn(generator, scene, area);
    // Names come from models, and XML has no way to write these characters.
    static const QRegularExpression forbidden(R"([\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}])");
    output.write(
        QString::fromUtf8(drawn.data()).replace(forbidden, QString(QChar::ReplacementCharacter)).toUtf8());
}

/// Renders at twice the actual size, or smaller if other programs could not open such a large image.
void writePng(QIODevice& output, CanvasScene& scene, const QRect& area) {
    constexpr double longestSide = 32'000;
    constexpr double mostPixels = 60e6;
    const double scale = std::min({2.0, longestSide / std::max(area.width(), area.height()),
                                   std::sqrt(mostPixels / area.width() / area.height())});
    if (scale < readableZoom)
        fail("the graph is {} by {} pixels, too large to be read in a PNG; use .svg or .pdf", area.width(),
             area.height());
    QImage image(area.size() * scale, QImage::Format_RGB32);
    if (image.isNull())
        throw std::bad_alloc();
    image.fill(theme().canvas);
    drawSceneOn(image, scene, area, scale);
    image.save(&output, "PNG");
}

/// PDF readers refuse a page of over 200 inches, so a long graph gets a higher resolution.
void writePdf(QIODevice& output, CanvasScene& scene, const QRect& area) {
    const int resolution = std::max(96, qCeil(std::max(area.width(), area.height()) / 199.0));
    QPdfWriter writer(&output);
    writer.setCreator("Tensoryard");
    writer.setResolution(resolution);
    writer.setPageLayout(
        {QPageSize(QSizeF(area.size()) / resolution, QPageSize::Inch, {}, QPageSize::ExactMatch),
         QPageLayout::Portrait,
         {}});
    drawSceneOn(writer, scene, area);
}

} // namespace

void savePicture(const Path& path, Model model, NodeId scope) {
    withErrorContext(path.string(), [&] {
        constexpr int margin = 20;
        const std::map<std::string, void (*)(QIODevice&, CanvasScene&, const QRect&)> writers{
            {".svg", writeSvg}, {".png", writePng}, {".pdf", writePdf}};
        const auto writer = writers.find(extensionOf(path));
        if (writer == writers.end())
            fail("a picture's name must end in .svg, .png or .pdf");
        if (model.graph.childrenOf(scope).empty())
            fail("there are no nodes to draw");
        placeUnplaced(model);
        const PaperTheme paper;
        Document document;
        document.replace(std::move(model));
        document.enter(scope);
        ResultStore empty(document);
        // This run never starts a worker, since no events are handled during its lifetime.
        const LiveRun idle(document, empty, {});
        CanvasScene scene(document, idle, nullptr);
        scene.hideGrid();
        QBuffer output;
        output.open(QIODevice::WriteOnly);
        writer->second(output, scene,
                       scene.drawnBounds().toAlignedRect().adjusted(-margin, -margin, margin, margin));
        replaceFile(path, {std::string_view(output.data().constData(), output.data().size())});
    });
}

} // namespace ty::ui
