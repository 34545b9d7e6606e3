import BiodCGTK
import BiodEventLoop

/// Lines in the widget's CSS colour, on a square whose side counts as 100.
@Loop package final class LineDrawing: Widget {
  package typealias Point = (x: Double, y: Double)

  package struct Line {
    let points: [Point]
    let opacity: Double

    package init(_ points: [Point], opacity: Double) { (self.points, self.opacity) = (points, opacity) }
  }

  package var lines: [Line] = [] {
    didSet { gtk_widget_queue_draw(c()) }
  }

  package init(side: Int32, lineWidth: Double) {
    super.init(gtk_drawing_area_new())
    setRole(GTK_ACCESSIBLE_ROLE_IMG)
    gtk_widget_set_halign(c(), GTK_ALIGN_CENTER)
    gtk_widget_set_size_request(c(), side, side)
    let draw = Callback<OpaquePointer?>.retain { [weak self] context in
      cairo_scale(context, Double(side) / 100, Double(side) / 100)
      cairo_set_line_width(context, lineWidth)
      cairo_set_line_cap(context, CAIRO_LINE_CAP_ROUND)
      cairo_set_line_join(context, CAIRO_LINE_JOIN_ROUND)
      self?.stroke(on: context)
    }
    gtk_drawing_area_set_draw_func(c(), drawCallback, draw, releaseCallback)
  }

  private func stroke(on context: OpaquePointer?) {
    var colour = GdkRGBA()
    gtk_style_context_get_color(gtk_widget_get_style_context(c()), &colour)
    for line in lines {
      let alpha = Double(colour.alpha) * line.opacity
      cairo_set_source_rgba(context, Double(colour.red), Double(colour.green), Double(colour.blue), alpha)
      for point in line.points { cairo_line_to(context, point.x, point.y) }
      cairo_stroke(context)
    }
  }
}

private let drawCallback: GtkDrawingAreaDrawFunc = { _, context, _, _, data in
  Callback<OpaquePointer?>.call(data, context)
}
