"""An app outside the checkout, which depends on BiodKit by git URL."""

import os
import re
import shutil
import subprocess

import pytest
from support import sandbox
from support.ssh import keygen

KEY_CHANGES = """
import BiodKit
import Foundation

let biod = Biod()
let file = try SSHKeyFile(path: "key")
for passphrase in [nil, "wrong", "horse staple"] {
  do { try await biod.importKey(file, passphrase: passphrase, named: "a") } catch { print(error.kind) }
}
try await biod.renameKey(named: "a", to: "work")
try await biod.setReuse(seconds: 60, ofKeyNamed: "work", using: .password("correct horse"))
try await biod.setCertificate(Data(contentsOf: URL(filePath: "key-cert.pub")), ofKeyNamed: "work")
"""


def add_own_modules(app):
    """The app gets a module named after each folder of biod's, and uses BiodAccount too."""
    folders = [*sandbox.PROJECT.glob("Sources/*/"), *sandbox.PROJECT.glob("Sources/*/*/")]
    names = {folder.name for folder in folders if not folder.name.lower().startswith("biod")} | {"CSQLite"}
    assert {"Sodium", "SQLite", "Console"} < names
    with (app / "Package.swift").open("a") as manifest:
        for name in sorted(names):
            (app / "Sources" / name).mkdir()
            (app / "Sources" / name / "Own.swift").write_text(f"public let own{name} = 1\n")
            manifest.write(f'package.targets.append(.target(name: "{name}"))\n')
        account = '.product(name: "BiodAccount", package: "biod")'
        manifest.write(f'package.targets[0].dependencies += ["Sodium", "SQLite", "Console", {account}]\n')
    imports = "".join(f"import {name}\n" for name in ("BiodAccount", "Console", "SQLite", "Sodium"))
    (app / "Sources/notes/Own.swift").write_text(imports + "let own = ownSodium + ownSQLite + ownConsole\n")


@pytest.mark.timeout(900)
def test_the_example_builds_from_git_without_libfprint_and_runs(biod, tmp_path):
    repository, app = tmp_path / "biod", tmp_path / "app"
    for name in "Sources", "Tests":
        shutil.copytree(sandbox.PROJECT / name, repository / name, symlinks=True)
    shutil.copy(sandbox.PROJECT / "Package.swift", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in ["init", "-q"], ["add", "."], ["commit", "-qm", "Release"], ["tag", "0.1.0"]:
        sandbox.run(*git, *words)
    shutil.copytree(sandbox.PROJECT / "Examples/Notes", app)
    # By version, since that is when SwiftPM refuses a product that has unsafe flags.
    manifest = (app / "Package.swift").read_text()
    dependency = f'.package(url: "file://{repository}", from: "0.1.0")'
    (app / "Package.swift").write_text(manifest.replace('.package(name: "biod", path: "../..")', dependency))
    add_own_modules(app)
    (app / "Sources/keys").mkdir()
    (app / "Sources/keys/main.swift").write_text(KEY_CHANGES)
    with (app / "Package.swift").open("a") as manifest:
        kit = '.product(name: "BiodKit", package: "biod")'
        manifest.write(f'package.targets.append(.executableTarget(name: "keys", dependencies: [{kit}]))\n')
    headers = "libfprint-2 glib-2.0 gtk-4.0 libadwaita-1 security"
    hidden = f"for d in {headers}; do mount -t tmpfs none /usr/include/$d; done"
    sandbox.run(
        "unshare",
        "--mount",
        "sh",
        "-ec",
        f"{hidden}; swift build --product notes; swift build --product keys",
        cwd=app,
        env=os.environ | {"HOME": str(tmp_path)},
    )
    assert '"0.1.0"' in (app / "Package.resolved").read_text()
    shutil.copy(app / ".build/debug/notes", biod.folder)

    def notes(user, *touches):
        command = [*sandbox.as_user(user), biod.folder / "notes"]
        with subprocess.Popen(
            command, env=biod.client_environment, stdout=subprocess.PIPE, text=True
        ) as process:
            lines, touches = [], list(touches)
            for line in process.stdout:
                lines.append(line.strip())
                if line.startswith("Swipe") and touches:
                    biod.reader.touch(touches.pop(0))
        return [line for line in lines if not line.startswith("Swipe")]

    assert notes("bob") == ["Stopped (notEnrolled): No finger is enrolled. Run: biodctl enroll"]
    # The last request gets no touch: the example cancels it.
    assert notes("alice", "stranger", "one", "one", "one") == [
        "Not recognised; try again",
        "It is you.",
        "The note says: buy milk",
        "The server accepts: [BiodStatements.AuthMethod.finger]",
        "A replay is refused: unknownChallenge",
        "Stopped (cancelled): The request was cancelled.",
    ]
    assert "request_abandoned" in biod.events()

    file = keygen(biod.folder / "key", passphrase="horse staple")
    sandbox.run("ssh-keygen", "-q", "-s", keygen(biod.folder / "authority"), "-I", "alice", f"{file}.pub")
    command = [*sandbox.as_user("alice"), shutil.copy(app / ".build/debug/keys", biod.folder)]
    said = subprocess.check_output(command, env=biod.client_environment, cwd=biod.folder, text=True)
    assert said.split() == ["passwordRequired", "wrongPassword"]
    key = biod.json("key", "list", by="alice")[-1]
    assert (key["name"], key["reuse"]) == ("work", 60)
    assert (biod.folder / "key-cert.pub").read_text().startswith(key["certificate"])


def test_the_manuals_sample_for_apps_compiles(tmp_path):
    """Swift 6.3 crashes on some ways of catching a typed error."""
    sample = re.search(r"```swift\n(.*?)```", (sandbox.PROJECT / "docs/apps.md").read_text(), re.DOTALL)[1]
    (tmp_path / "main.swift").write_text('let typedByTheUser = ""\n' + sample)
    folders = [sandbox.PROJECT / ".build/release/Modules", *sandbox.PROJECT.glob("Sources/System/*/C[LS]*")]
    sandbox.run("swiftc", "-c", *(f"-I{folder}" for folder in folders), "main.swift", cwd=tmp_path)
