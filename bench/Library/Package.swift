// swift-tools-version: 6.2
import PackageDescription

let package = Package(
  name: "library-timer",
  dependencies: [.package(name: "biod", path: "../..")],
  targets: [
    .executableTarget(name: "library-timer", dependencies: [.product(name: "BiodKit", package: "biod")])
  ]
)
