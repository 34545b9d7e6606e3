// swift-tools-version: 6.2
import PackageDescription

/// An async function runs on its caller's executor, which keeps the daemon on one thread.
let settings: [SwiftSetting] = [.enableUpcomingFeature("NonisolatedNonsendingByDefault")]

let paths = [
  "AuthCore": "Core/AuthCore",
  "Statements": "Core/Statements",
  "BiodProtocol": "Protocols/BiodProtocol",
  "PAMFrames": "Protocols/PAMFrames",
  "AccountProtocol": "Protocols/AccountProtocol",
  "BiodKit": "Clients/BiodKit",
  "BiodAccount": "Clients/BiodAccount",
  "Accounts": "Server/Accounts",
  "AccountServer": "Server/Web",
  "biod-server": "Server/biod-server",
  "biodctl": "Tools/biodctl",
  "biod-account": "Tools/biod-account",
  "biod-agent": "Tools/biod-agent",
  "Console": "Tools/Console",
  "Posix": "System/Posix",
  "Sodium": "System/Sodium",
  "SQL": "System/SQL",
  "SQLite": "System/SQLite",
  "Postgres": "System/Postgres",
  "TextFormats": "System/TextFormats",
  "IDNA": "System/IDNA",
  "Zxcvbn": "System/Zxcvbn",
  "Curl": "System/Curl",
  "HTTPServer": "System/HTTPServer",
  "JOSE": "System/JOSE",
  "EventLoop": "System/EventLoop",
  "Bus": "System/Bus",
  "PAMClient": "System/PAMClient",
  "CLinux": "System/Posix/CLinux",
  "CSodium": "System/Sodium/CSodium",
  "CSQLite": "System/SQLite/CSQLite",
  "CPostgres": "System/Postgres/CPostgres",
  "CGLibText": "System/TextFormats/CGLibText",
  "CIDN": "System/IDNA/CIDN",
  "CZxcvbn": "System/Zxcvbn/CZxcvbn",
  "CCurl": "System/Curl/CCurl",
  "CMicroHTTPD": "System/HTTPServer/CMicroHTTPD",
  "CJOSE": "System/JOSE/CJOSE",
  "CGLib": "System/EventLoop/CGLib",
  "CPAM": "System/PAMClient/CPAM",
  "CFprint": "System/Fprint/CFprint",
  "CGUsb": "System/Fprint/CGUsb",
]

func path(_ name: String) -> String { "Sources/" + (paths[name] ?? name) }

func library(_ name: String, _ dependencies: Target.Dependency..., embedding files: [String] = []) -> Target {
  .target(
    name: name, dependencies: dependencies, path: name == "biod" ? "Sources" : path(name),
    sources: name == "biod" ? ["biod", "Authorization", "Desktop"] : nil, resources: files.map(Resource.embedInCode),
    swiftSettings: settings)
}

/// Programs carry the Swift runtime and the C++ library under it: they start faster, and need no toolchain
/// where they run.
let standalone: [LinkerSetting] =
  [
    .unsafeFlags([
      "-static-stdlib", "-L\(Context.packageDirectory)/packaging/link", "-Xlinker", "--as-needed", "-Xlinker",
      "-znow",
    ])
  ] + ["_FoundationCollections", "_FoundationCShims", "swiftSynchronization"].map { .linkedLibrary($0) }

/// A login may be waiting for the daemon to start. To find `CommandLine.arguments`, which nothing here uses,
/// Swift's runtime would first read through the maps of all its thirty libraries.
let quickStart: LinkerSetting = .unsafeFlags([
  "\(Context.packageDirectory)/packaging/link/libcommon-first.so",
  "-Xlinker", "--wrap=_swift_stdlib_getUnsafeArgvArgc",
  "-Xlinker", "--defsym=__wrap__swift_stdlib_getUnsafeArgvArgc=0",
])

func program(
  _ name: String, _ dependencies: Target.Dependency..., embedding files: [String] = [],
  linking extra: [LinkerSetting] = []
) -> Target {
  .executableTarget(
    name: name, dependencies: dependencies, path: name == "biod" ? "Sources" : path(name),
    sources: name == "biod" ? ["biod", "Authorization", "Desktop"] : nil, resources: files.map(Resource.embedInCode),
    swiftSettings: settings,
    // A static runtime hides a sanitizer's malloc from the C libraries.
    linkerSettings: Context.environment["BIOD_INSTRUMENTED"] == nil ? standalone + extra : [])
}

let package = Package(
  name: "biod",
  products: [
    .executable(name: "biod", targets: ["biod"]),
    .executable(name: "biodctl", targets: ["biodctl"]),
    .executable(name: "biod-agent", targets: ["biod-agent"]),
    .executable(name: "biod-account", targets: ["biod-account"]),
    .executable(name: "biod-server", targets: ["biod-server"]),
    .library(name: "BiodAccount", targets: ["BiodAccount"]),
    .library(name: "BiodKit", targets: ["BiodKit"]),
    .library(name: "pam_biod", type: .dynamic, targets: ["PAMModule"]),
  ],
  targets: [
    // C libraries.
    .systemLibrary(name: "CFprint", path: path("CFprint"), pkgConfig: "libfprint-2", providers: [.apt(["libfprint-2-dev"])]),
    .systemLibrary(name: "CGLib", path: path("CGLib"), pkgConfig: "gio-unix-2.0", providers: [.apt(["libglib2.0-dev"])]),
    .systemLibrary(name: "CGLibText", path: path("CGLibText"), pkgConfig: "glib-2.0", providers: [.apt(["libglib2.0-dev"])]),
    .systemLibrary(name: "CGUsb", path: path("CGUsb"), pkgConfig: "gusb", providers: [.apt(["libgusb-dev"])]),
    .systemLibrary(name: "CCurl", path: path("CCurl")),
    .systemLibrary(name: "CIDN", path: path("CIDN")),
    .systemLibrary(name: "CJOSE", path: path("CJOSE")),
    .systemLibrary(name: "CLinux", path: path("CLinux")),
    .systemLibrary(name: "CMicroHTTPD", path: path("CMicroHTTPD")),
    .systemLibrary(name: "CPostgres", path: path("CPostgres"), pkgConfig: "libpq", providers: [.apt(["libpq-dev"])]),
    .systemLibrary(name: "CPAM", path: path("CPAM")),
    .systemLibrary(name: "CSQLite", path: path("CSQLite")),
    .systemLibrary(name: "CSodium", path: path("CSodium")),
    .systemLibrary(name: "CZxcvbn", path: path("CZxcvbn")),

    // Wrappers: the only home of pointers and C calls.
    library("Posix", "CLinux"),
    library("Sodium", "CSodium"),
    library("SQL"),
    library("SQLite", "CSQLite", "SQL"),
    library("Postgres", "CPostgres", "SQL"),
    library("TextFormats", "CGLibText", "Posix"),
    library("IDNA", "CIDN"),
    library("Zxcvbn", "CZxcvbn"),
    library("Curl", "CCurl", "Posix"),
    library("HTTPServer", "CMicroHTTPD", "Posix"),
    library("JOSE", "CJOSE"),
    library("EventLoop", "CGLib", "Posix"),
    library("Bus", "CGLib", "EventLoop", "Posix"),
    library("BiometricBridge", "CFprint", "CGUsb", "EventLoop", "Posix"),
    library("PAMClient", "CPAM"),

    // What the daemon and its clients say to each other.
    library("BiodProtocol"),
    library("PAMFrames"),
    library("Statements", "Posix", "Sodium"),
    library("BiodKit", "BiodProtocol", "Posix", "Statements"),
    library("Console", "BiodKit"),

    // What the account server and its clients say to each other.
    library("AccountProtocol", "Posix", "Sodium"),
    library("BiodAccount", "AccountProtocol", "BiodKit", "Curl"),

    // Rules.
    library("AuthCore", "BiodProtocol", "Posix", "SQLite", "Statements"),
    library("Enrollment", "AuthCore", "BiodProtocol", "BiometricBridge", "EventLoop"),
    library("ChallengeSigner", "AuthCore", "Enrollment"),
    library("Accounts", "AccountProtocol", "AuthCore", "IDNA", "TextFormats", "Zxcvbn"),

    // Programs.
    program(
      "biod", "Bus", "ChallengeSigner", "PAMClient", "PAMFrames", "TextFormats",
      embedding: [
        "biod/Fprintd/Device.xml", "biod/Fprintd/Manager.xml", "biod/Varlink/org.biod.varlink",
        "biod/Varlink/org.varlink.service.varlink",
      ], linking: [quickStart]),
    program("biodctl", "Console"),
    program("biod-account", "BiodAccount", "Console", "HTTPServer"),
    program("biod-server", "AccountServer", "Console"),
    library(
      "AccountServer", "Accounts", "Curl", "HTTPServer", "JOSE", "Postgres",
      embedding: ["API/openapi.json", "Pages/icon.svg", "Pages/site.css", "Pages/site.js"]),
    program("biod-agent", "BiodKit", "Bus"),
    .target(
      name: "PAMModule", dependencies: ["CPAM"], exclude: ["exports.map"],
      swiftSettings: [.enableExperimentalFeature("Embedded"), .unsafeFlags(["-wmo", "-Osize"])],
      linkerSettings: [
        .linkedLibrary("pam"),
        .unsafeFlags([
          "-Xlinker", "--version-script=\(Context.packageDirectory)/Sources/PAMModule/exports.map",
        ]),
      ]),

    // Tests. Those that drive the built programs are in Tests/System.
    .testTarget(
      name: "RuleTests", dependencies: ["AccountServer", "BiodAccount", "Enrollment", "PAMFrames"], path: "Tests/Swift"),
    .executableTarget(
      name: "pam-host", dependencies: ["CPAM", "Posix"], path: "Tests/PAMHost", linkerSettings: standalone),
  ]
)

// For `make fuzz` alone. Its program calls into these, so they become ordinary libraries.
if Context.environment["BIOD_FUZZ"] != nil {
  let fuzzed = ["biod": "main.swift", "PAMModule": "exports.map"]
  package.products = []
  package.targets = package.targets.map { target in
    guard let file = fuzzed[target.name] else { return target }
    return .target(
      name: target.name, dependencies: target.dependencies, exclude: [file], resources: target.resources,
      swiftSettings: settings)
  }
  package.targets.append(
    .executableTarget(
      name: "fuzz", dependencies: ["Accounts", "BiodKit"] + fuzzed.keys.sorted().map { .target(name: $0) },
      path: "Tests/Fuzz", swiftSettings: settings + [.enableExperimentalFeature("Extern")],
      linkerSettings: [.unsafeFlags(["-use-ld=lld"])]))
}
