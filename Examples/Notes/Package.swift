// swift-tools-version: 6.2
import PackageDescription

let package = Package(
  name: "Notes",
  // In your own app, name biod's git URL here.
  dependencies: [.package(name: "biod", path: "../..")],
  targets: [.executableTarget(name: "notes", dependencies: [.product(name: "BiodKit", package: "biod")])]
)
