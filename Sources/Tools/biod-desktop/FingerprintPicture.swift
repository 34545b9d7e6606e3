import BiodEventLoop
import BiodGTK

/// A fingerprint whose ridges fill in from the centre, as an enrolment goes on.
@Loop struct FingerprintPicture {
  private typealias Point = LineDrawing.Point
  private typealias Line = LineDrawing.Line

  enum Mood: String, CaseIterable {
    case listening = "accent"
    case warning, error, success
    case idle = "dim-label"
  }

  /// Each ridge is a run of cubic Bézier curves: a start, and then three points for each curve.
  private static let ridges: [[Point]] = [
    [(50, 47), (51, 64), (48, 80), (40, 93)],
    [(29, 87), (37, 76), (39, 62), (39, 47), (39, 32), (61, 32), (61, 47), (62, 54), (62, 60), (61, 66)],
    [(60, 76), (58, 83), (56, 89), (53, 95)],
    [(20, 79), (26, 70), (28, 58), (28, 47), (28, 40), (31, 34), (36, 30)],
    [(45, 25.5), (59, 22), (72, 33), (72, 47), (74, 62), (72, 77), (67, 91)],
    [(13, 68), (16, 62), (17, 54), (17, 47), (17, 17), (52, 4), (73, 23)],
    [(79, 31), (85, 44), (85, 60), (82, 78)],
    [(24, 12), (40, 0), (61, 0), (77, 12)],
  ].map(flattened)

  let widget: LineDrawing

  init(side: Int32) { widget = LineDrawing(side: side, lineWidth: side > 100 ? 3.6 : 4.6) }

  func show(_ mood: Mood, filled: Double = 1) {
    widget.setStyle(mood.rawValue, among: Mood.allCases.map(\.rawValue))
    var left = Int(Double(Self.ridges.joined().count) * filled)
    widget.lines = Self.ridges.flatMap { ridge in
      defer { left = max(0, left - ridge.count) }
      return [Line(ridge, opacity: 0.2), Line(Array(ridge.prefix(left)), opacity: 1)]
    }
  }

  private nonisolated static func flattened(_ curves: [Point]) -> [Point] {
    var points = [curves[0]]
    for start in stride(from: 0, to: curves.count - 1, by: 3) {
      for step in 1...16 {
        let t = Double(step) / 16
        // De Casteljau's construction.
        var corners = Array(curves[start...start + 3])
        while corners.count > 1 {
          corners = zip(corners, corners.dropFirst()).map { between($0, $1, at: t) }
        }
        points += corners
      }
    }
    return points
  }

  private nonisolated static func between(_ from: Point, _ to: Point, at t: Double) -> Point {
    let (across, down) = (to.x - from.x, to.y - from.y)
    return (from.x + across * t, from.y + down * t)
  }
}
