// swift-tools-version: 6.2
import PackageDescription

// SwiftPM needs module names to be unique among all of an app's packages, so each of ours starts with Biod.
// `scripts/check-imports` fails the build unless a target lists exactly the modules that it imports.

/// An async function runs on its caller's executor, which keeps the daemon on one thread.
let settings: [SwiftSetting] = [.enableUpcomingFeature("NonisolatedNonsendingByDefault")]

/// Programs include the Swift runtime, so they need no toolchain where they run. A sanitizer needs it shared.
let standalone: [LinkerSetting] =
  Context.environment["BIOD_INSTRUMENTED"] != nil
  ? []
  : [.unsafeFlags(["-static-stdlib", "-Xlinker", "--as-needed", "-Xlinker", "-znow"])]
    + ["_FoundationCollections", "_FoundationCShims", "swiftSynchronization"].map { .linkedLibrary($0) }

func library(
  _ name: String, in folder: String, imports: [Target.Dependency] = [], excluding: [String] = [],
  embedding files: [String] = []
) -> Target {
  .target(
    name: name, dependencies: imports, path: "Sources/" + folder, exclude: excluding,
    resources: files.map(Resource.embedInCode), swiftSettings: settings)
}

func program(_ name: String, in folder: String, imports: [Target.Dependency], embedding files: [String] = [])
  -> Target
{
  .executableTarget(
    name: name, dependencies: imports, path: "Sources/" + folder, resources: files.map(Resource.embedInCode),
    swiftSettings: settings, linkerSettings: standalone)
}

let package = Package(
  name: "biod",
  products: [
    .executable(name: "biod", targets: ["biod"]),
    .executable(name: "biodctl", targets: ["biodctl"]),
    .executable(name: "biod-agent", targets: ["biod-agent"]),
    .executable(name: "biod-desktop", targets: ["biod-desktop"]),
    .executable(name: "biod-drivers", targets: ["biod-drivers"]),
    .executable(name: "biod-helper", targets: ["biod-helper"]),
    .executable(name: "biod-uhid", targets: ["biod-uhid"]),
    .executable(name: "biod-account", targets: ["biod-account"]),
    .executable(name: "biod-server", targets: ["biod-server"]),
    .library(name: "BiodAccount", targets: ["BiodAccount"]),
    .library(name: "BiodKit", targets: ["BiodKit"]),
    .library(name: "pam_biod", type: .dynamic, targets: ["BiodPAMModule"]),
  ],
  targets: [
    // The daemon.
    program(
      "biod", in: "biod",
      imports: [
        "BiodAuthorization", "BiodBase64", "BiodBus", "BiodCBOR", "BiodCTAP", "BiodEventLoop",
        "BiodPAMClient", "BiodPAMFrames", "BiodPosix", "BiodProtocol", "BiodSSH", "BiodSodium",
      ],
      embedding: [
        "Fprintd/Device.xml", "Fprintd/Manager.xml", "Varlink/org.biod.varlink",
        "Varlink/org.varlink.service.varlink",
      ]),
    library(
      "BiodAuthorization", in: "Authorization",
      imports: [
        "BiodAgeKeys", "BiodAgeStanzas", "BiodAuthCore", "BiodBase64", "BiodBiometricBridge", "BiodBus",
        "BiodCTAP", "BiodChallengeSigner", "BiodDesktop", "BiodEnrollment", "BiodEventLoop", "BiodPosix",
        "BiodPresence", "BiodProtocol", "BiodSQLite", "BiodSodium", "BiodStorage", "BiodTextFormats",
      ]),
    library(
      "BiodStorage", in: "Storage",
      imports: [
        "BiodAuthCore", "BiodBase64", "BiodEventLoop", "BiodPosix", "BiodProtocol", "BiodSQLite",
        "BiodSodium", "BiodTextFormats", "BiodZxcvbn",
      ]),
    library(
      "BiodChallengeSigner", in: "ChallengeSigner",
      imports: [
        "BiodAgeKeys", "BiodAgeStanzas", "BiodAuthCore", "BiodBase64", "BiodCTAP", "BiodCrypto", "BiodPosix",
        "BiodPresence", "BiodProtocol", "BiodSSH", "BiodSodium",
      ]),
    library(
      "BiodPresence", in: "Presence",
      imports: [
        "BiodAuthCore", "BiodBiometricBridge", "BiodEnrollment", "BiodEventLoop", "BiodPAMClient",
        "BiodPosix", "BiodProtocol", "BiodSodium",
      ]),
    library(
      "BiodEnrollment", in: "Enrollment",
      imports: [
        "BiodAuthCore", "BiodBiometricBridge", "BiodEventLoop", "BiodPosix", "BiodProtocol", "BiodSodium",
      ]),
    library(
      "BiodBiometricBridge", in: "BiometricBridge",
      imports: ["BiodDriverProtocol", "BiodEventLoop", "BiodPosix"]),
    library("BiodDesktop", in: "Desktop", imports: ["BiodBus", "BiodEventLoop", "BiodPosix"]),

    // The PAM module is Embedded Swift, and exports only PAM's functions.
    .target(
      name: "BiodPAMModule", dependencies: ["BiodCPAM"], path: "Sources/PAMModule", exclude: ["exports.map"],
      swiftSettings: [.enableExperimentalFeature("Embedded"), .unsafeFlags(["-wmo", "-Osize"])],
      linkerSettings: [
        .linkedLibrary("pam"),
        .unsafeFlags([
          "-Xlinker", "--version-script=\(Context.packageDirectory)/Sources/PAMModule/exports.map",
        ]),
      ]),

    // What the daemon and the server share.
    library(
      "BiodAuthCore", in: "Core/AuthCore",
      imports: ["BiodBase64", "BiodPosix", "BiodReports", "BiodSQL", "BiodSodium", "BiodStatements"]),
    library("BiodReports", in: "Core/Reports"),
    library("BiodStatements", in: "Core/Statements", imports: ["BiodBase64", "BiodPosix", "BiodSodium"]),

    // What goes over each socket and over HTTP.
    library(
      "BiodAccountProtocol", in: "Protocols/AccountProtocol",
      imports: ["BiodBase64", "BiodPosix", "BiodSodium"]),
    library("BiodProtocol", in: "Protocols/BiodProtocol", imports: ["BiodReports"]),
    library("BiodAgeKeys", in: "Protocols/AgeKeys", imports: ["BiodReports", "BiodSodium"]),
    library(
      "BiodAgeStanzas", in: "Protocols/AgeStanzas",
      imports: ["BiodAgeKeys", "BiodBase64", "BiodPosix", "BiodReports", "BiodSodium"]),
    library("BiodSecretFormats", in: "Protocols/SecretFormats", imports: ["BiodPosix", "BiodReports"]),
    library("BiodCBOR", in: "Protocols/CBOR"),
    library(
      "BiodCTAP", in: "Protocols/CTAP", imports: ["BiodCBOR", "BiodCrypto", "BiodPosix", "BiodSodium"]),
    library("BiodDriverProtocol", in: "Protocols/DriverProtocol", imports: ["BiodEventLoop", "BiodPosix"]),
    library("BiodPAMFrames", in: "Protocols/PAMFrames"),
    library(
      "BiodSSH", in: "Protocols/SSH", imports: ["BiodBase64", "BiodPosix", "BiodReports", "BiodSodium"]),

    // Libraries for apps.
    library(
      "BiodAccount", in: "Clients/BiodAccount",
      imports: ["BiodAccountProtocol", "BiodBase64", "BiodCurl", "BiodKit", "BiodPosix", "BiodSodium"]),
    library(
      "BiodKit", in: "Clients/BiodKit",
      imports: ["BiodBase64", "BiodPosix", "BiodProtocol", "BiodSSH", "BiodSodium", "BiodStatements"]),

    // Command lines.
    program(
      "biodctl", in: "Tools/biodctl",
      imports: [
        "BiodAgeKeys", "BiodBase64", "BiodConsole", "BiodDaemonConsole", "BiodDoctor", "BiodKeyUse",
        "BiodKit", "BiodPosix", "BiodProtocol", "BiodSecretFormats",
      ]),
    program(
      "biod-account", in: "Tools/biod-account",
      imports: [
        "BiodAccount", "BiodConsole", "BiodDaemonConsole", "BiodHTTPServer", "BiodPosix", "BiodSodium",
      ]),
    program(
      "biod-agent", in: "Tools/biod-agent",
      imports: ["BiodBus", "BiodEventLoop", "BiodKit", "BiodPosix", "BiodRequestStory", "BiodTranslation"]),
    program(
      "biod-desktop", in: "Tools/biod-desktop",
      imports: [
        "BiodBase64", "BiodDoctor", "BiodEventLoop", "BiodGTK", "BiodKeyUse", "BiodKit", "BiodPosix",
        "BiodRequestStory", "BiodSSH", "BiodTranslation",
      ],
      embedding: ["styles.css"]),
    program(
      "biod-drivers", in: "Tools/biod-drivers",
      imports: ["BiodDriverProtocol", "BiodEventLoop", "BiodFprint", "BiodPosix"]),
    program(
      "biod-helper", in: "Tools/biod-helper",
      imports: [
        "BiodAgeKeys", "BiodAgeStanzas", "BiodBase64", "BiodConsole", "BiodDaemonConsole", "BiodKit",
        "BiodPosix", "BiodProtocol", "BiodSecretFormats",
      ]),
    program("biod-uhid", in: "Tools/biod-uhid", imports: ["BiodPosix", "BiodUHID"]),
    library("BiodDoctor", in: "Tools/Doctor", imports: ["BiodPosix", "BiodProtocol"]),
    library(
      "BiodRequestStory", in: "Tools/RequestStory",
      imports: [
        "BiodApps", "BiodBase64", "BiodCrypto", "BiodEventLoop", "BiodPosix", "BiodProtocol", "BiodSSH",
        "BiodTranslation",
      ]),
    library("BiodTranslation", in: "Tools/Translation", imports: ["BiodPosix", "BiodReports"]),
    library("BiodConsole", in: "Tools/Console", imports: ["BiodPosix", "BiodReports"]),
    library(
      "BiodDaemonConsole", in: "Tools/DaemonConsole",
      imports: ["BiodConsole", "BiodKit", "BiodPosix", "BiodProtocol"]),
    library(
      "BiodKeyUse", in: "Tools/KeyUse",
      imports: ["BiodBase64", "BiodKit", "BiodPosix", "BiodSSH", "BiodSodium"],
      embedding: ["Git/git-sign.sh", "Git/git-undo.sh", "SSH/has-key.sh"]),

    // The account server.
    program(
      "biod-server", in: "Server/biod-server",
      imports: [
        "BiodAccounts", "BiodAuthCore", "BiodConsole", "BiodHTTPServer", "BiodPosix", "BiodReports",
        "BiodWeb",
      ]),
    library(
      "BiodAccounts", in: "Server/Accounts",
      imports: [
        "BiodAccountProtocol", "BiodAuthCore", "BiodBase64", "BiodFIDO2", "BiodIDNA", "BiodJOSE", "BiodPosix",
        "BiodPostgres", "BiodSQL", "BiodSQLite", "BiodSodium", "BiodTextFormats", "BiodZxcvbn",
      ]),
    library(
      "BiodWeb", in: "Server/Web",
      imports: [
        "BiodAccounts", "BiodAuthCore", "BiodBase64", "BiodCurl", "BiodHTTPServer", "BiodJOSE", "BiodPosix",
        "BiodSodium", "BiodTextFormats",
      ],
      embedding: [
        "API/openapi.json", "Pages/icon.svg", "Pages/passkeys.js", "Pages/site.css", "Pages/site.js",
      ]),

    // Wrappers of C libraries, each with its C module in a folder inside it.
    library("BiodApps", in: "System/Apps", imports: ["BiodCGLib", "BiodEventLoop"]),
    library("BiodBase64", in: "System/Base64"),
    library("BiodBus", in: "System/Bus", imports: ["BiodCGLib", "BiodEventLoop", "BiodPosix"]),
    library("BiodCrypto", in: "System/Crypto", imports: ["BiodCCrypto"], excluding: ["CCrypto"]),
    library("BiodCurl", in: "System/Curl", imports: ["BiodCCurl", "BiodPosix"], excluding: ["CCurl"]),
    library(
      "BiodEventLoop", in: "System/EventLoop", imports: ["BiodCGLib", "BiodPosix"], excluding: ["CGLib"]),
    library("BiodFIDO2", in: "System/FIDO2", imports: ["BiodCBOR", "BiodCFIDO2"], excluding: ["CFIDO2"]),
    library(
      "BiodFprint", in: "System/Fprint",
      imports: ["BiodCFprint", "BiodCGUsb", "BiodDriverProtocol", "BiodEventLoop", "BiodPosix"],
      excluding: ["CFprint", "CGUsb"]),
    library("BiodGTK", in: "System/GTK", imports: ["BiodCGTK", "BiodEventLoop"], excluding: ["CGTK"]),
    library(
      "BiodHTTPServer", in: "System/HTTPServer", imports: ["BiodCMicroHTTPD", "BiodPosix"],
      excluding: ["CMicroHTTPD"]),
    library("BiodIDNA", in: "System/IDNA", imports: ["BiodCIDN"], excluding: ["CIDN"]),
    library("BiodJOSE", in: "System/JOSE", imports: ["BiodCJOSE"], excluding: ["CJOSE"]),
    library("BiodPAMClient", in: "System/PAMClient", imports: ["BiodCPAM"], excluding: ["CPAM"]),
    library("BiodPosix", in: "System/Posix", imports: ["BiodCLinux"], excluding: ["CLinux"]),
    library(
      "BiodPostgres", in: "System/Postgres", imports: ["BiodCPostgres", "BiodSQL"], excluding: ["CPostgres"]),
    library("BiodSQL", in: "System/SQL"),
    library("BiodSQLite", in: "System/SQLite", imports: ["BiodCSQLite", "BiodSQL"], excluding: ["CSQLite"]),
    library(
      "BiodSodium", in: "System/Sodium", imports: ["BiodBase64", "BiodCSodium"], excluding: ["CSodium"]),
    library(
      "BiodTextFormats", in: "System/TextFormats", imports: ["BiodCGLibText", "BiodPosix"],
      excluding: ["CGLibText"]),
    library("BiodUHID", in: "System/UHID", imports: ["BiodCUHID", "BiodPosix"], excluding: ["CUHID"]),
    library("BiodZxcvbn", in: "System/Zxcvbn", imports: ["BiodCZxcvbn"], excluding: ["CZxcvbn"]),
    .systemLibrary(name: "BiodCCrypto", path: "Sources/System/Crypto/CCrypto"),
    .systemLibrary(name: "BiodCCurl", path: "Sources/System/Curl/CCurl"),
    .systemLibrary(name: "BiodCFIDO2", path: "Sources/System/FIDO2/CFIDO2"),
    .systemLibrary(
      name: "BiodCFprint", path: "Sources/System/Fprint/CFprint", pkgConfig: "libfprint-2",
      providers: [.apt(["libfprint-2-dev"])]),
    .systemLibrary(
      name: "BiodCGLib", path: "Sources/System/EventLoop/CGLib", pkgConfig: "gio-unix-2.0",
      providers: [.apt(["libglib2.0-dev"])]),
    .systemLibrary(
      name: "BiodCGLibText", path: "Sources/System/TextFormats/CGLibText", pkgConfig: "glib-2.0",
      providers: [.apt(["libglib2.0-dev"])]),
    .systemLibrary(
      name: "BiodCGTK", path: "Sources/System/GTK/CGTK", pkgConfig: "libadwaita-1",
      providers: [.apt(["libadwaita-1-dev"])]),
    .systemLibrary(
      name: "BiodCGUsb", path: "Sources/System/Fprint/CGUsb", pkgConfig: "gusb",
      providers: [.apt(["libgusb-dev"])]),
    .systemLibrary(name: "BiodCIDN", path: "Sources/System/IDNA/CIDN"),
    .systemLibrary(name: "BiodCJOSE", path: "Sources/System/JOSE/CJOSE"),
    .systemLibrary(name: "BiodCLinux", path: "Sources/System/Posix/CLinux"),
    .systemLibrary(name: "BiodCMicroHTTPD", path: "Sources/System/HTTPServer/CMicroHTTPD"),
    .systemLibrary(name: "BiodCPAM", path: "Sources/System/PAMClient/CPAM"),
    .systemLibrary(
      name: "BiodCPostgres", path: "Sources/System/Postgres/CPostgres", pkgConfig: "libpq",
      providers: [.apt(["libpq-dev"])]),
    .systemLibrary(name: "BiodCSQLite", path: "Sources/System/SQLite/CSQLite"),
    .systemLibrary(name: "BiodCSodium", path: "Sources/System/Sodium/CSodium"),
    .systemLibrary(name: "BiodCUHID", path: "Sources/System/UHID/CUHID"),
    .systemLibrary(name: "BiodCZxcvbn", path: "Sources/System/Zxcvbn/CZxcvbn"),

    // Tests. Those that drive the built programs are in Tests/System.
    .testTarget(
      name: "BiodTests",
      dependencies: [
        "BiodAccount", "BiodAccountProtocol", "BiodAccounts", "BiodAgeKeys", "BiodAgeStanzas", "BiodAuthCore",
        "BiodAuthorization", "BiodBase64", "BiodBiometricBridge", "BiodBus", "BiodCBOR", "BiodCTAP",
        "BiodCrypto", "BiodCurl", "BiodEnrollment", "BiodEventLoop", "BiodPAMFrames", "BiodPosix",
        "BiodPostgres", "BiodProtocol", "BiodReports", "BiodSQLite", "BiodSSH", "BiodSecretFormats",
        "BiodSodium", "BiodStorage", "BiodTextFormats", "BiodWeb",
      ], path: "Tests/Swift", swiftSettings: settings),
    .executableTarget(
      name: "pam-host", dependencies: ["BiodCPAM", "BiodPosix"], path: "Tests/PAMHost",
      linkerSettings: standalone),
  ]
)

// For `make fuzz` alone. Its program calls into these two, so they become ordinary libraries.
if Context.environment["BIOD_FUZZ"] != nil {
  let fuzzed = ["biod": "main.swift", "BiodPAMModule": "exports.map"]
  package.products = []
  package.targets = package.targets.map { target in
    guard let file = fuzzed[target.name] else { return target }
    return .target(
      name: target.name, dependencies: target.dependencies, path: target.path, exclude: [file],
      resources: target.resources, swiftSettings: settings)
  }
  package.targets.append(
    .executableTarget(
      name: "fuzz",
      dependencies: [
        "BiodAccountProtocol", "BiodAccounts", "BiodAgeKeys", "BiodAgeStanzas", "BiodBase64",
        "BiodBiometricBridge", "BiodCBOR", "BiodCTAP", "BiodEventLoop", "BiodKit", "BiodPAMFrames",
        "BiodPAMModule",
        "BiodPosix", "BiodProtocol", "BiodSSH", "BiodSecretFormats", "BiodSodium", "BiodStatements",
        "BiodTextFormats", "biod",
      ],
      path: "Tests/Fuzz", swiftSettings: settings + [.enableExperimentalFeature("Extern")],
      linkerSettings: [.unsafeFlags(["-use-ld=lld"])]))
}
