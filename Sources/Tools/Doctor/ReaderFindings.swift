import BiodPosix
import BiodProtocol

/// What `doctor` says about readers: those that the daemon has, and signs of one that it lacks.
struct ReaderFindings {
  /// Makers of fingerprint readers and little else: AuthenTec, UPEK, Validity, Egis, Goodix, FocalTech, Next, FPC.
  private static let vendors = ["08ff", "147e", "138a", "1c7a", "27c6", "2808", "298d", "10a5"]
  /// Synaptics and Elan make touchpads too, and number their readers like this.
  private static let families = ["06cb:00", "04f3:0c"]
  private static let ofPythonValidity = ["06cb:009a", "138a:0090", "138a:0097", "138a:009d"]
  /// The firmware's names for the SPI readers of Elan, Goodix and FocalTech.
  private static let spiReaders = ["spi-ELAN70", "spi-GXFP", "spi-FTE"]
  private static let spiBus = "/sys/bus/spi/devices"
  private static let supported = "https://fprint.freedesktop.org/supported-devices.html"

  let status: Status

  var all: [Finding] {
    // The daemon says itself that a driver is still starting, and nothing is missing until it has.
    guard !status.findings.contains(where: { $0.subject == "driver" }) else { return working }
    let hardware = working + onUSB + onSPI + onChromebook
    let remedy =
      Phrase("Plug one in, or enable it in the firmware's settings.")
      + Phrase("A passcode needs none.").orAtTerminal("A passcode needs none: biodctl passcode set")
    let none = Finding(
      subject: "reader", message: Phrase("No reader was found"), remedy: remedy,
      mend: status.passcode ? nil : .passcode)
    return (hardware.isEmpty ? [none] : hardware) + closedDrivers + fprintdSettings
  }

  private var working: [Finding] {
    status.readers.map { reader in
      guard reader.underShutLid else {
        return Finding(subject: "reader", message: Phrase("Reader \(reader.number): \(reader.name)"))
      }
      return Finding(
        subject: "lid", message: Phrase("\(reader.name) is under the shut lid"),
        remedy:
          Phrase(
            "Open the lid. If the reader is external, add to /etc/biod.conf: \("external-readers = \(reader.driver)")"
          )
      )
    }
  }

  private var onUSB: [Finding] {
    USBDevice.all().filter { device in
      looksLikeReader(device) && !status.readers.contains { $0.usb == device.id }
    }
    .map {
      let name = "\($0.id) \($0.product)".trimmed
      if let user = SystemUser.uid(named: "biod-drivers"), $0.owner.map({ $0 != user }) == true {
        return Finding(
          subject: "reader", message: Phrase("The drivers may not open the reader \(name)"),
          remedy: Phrase("Give it to them with a udev rule; see: \("man biod-check-reader")"))
      }
      return Finding(
        subject: "reader", message: Phrase("libfprint does not support the reader \(name)"),
        remedy: Self.ofPythonValidity.contains($0.id)
          ? Phrase(
            "It works with python-validity and open-fprintd, but not beside biod. For the way back, run: \("biod-check-reader")"
          )
          : Phrase("Look for \($0.id) at \(Self.supported); a newer libfprint may have it."))
    }
  }

  private var onSPI: [Finding] {
    names(in: Self.spiBus).filter { Self.spiReaders.contains(where: $0.hasPrefix) }.map { name in
      let remedy =
        Files.exists("\(Self.spiBus)/\(name)/spidev")
        ? Phrase("Look for it at \(Self.supported); it may need another libfprint.")
        : Phrase(
          "It has no spidev device. Run: \("sudo modprobe spidev && sudo udevadm trigger --subsystem-match=spi")"
        )
      return finding(
        ofBuiltIn: Phrase("This machine has the SPI reader \(name)"),
        missing: Phrase("libfprint did not find the SPI reader \(name)"), remedy: remedy)
    }
  }

  private var onChromebook: [Finding] {
    guard Files.exists("/dev/cros_fp") else { return [] }
    let remedy = Phrase("It needs a libfprint that has the driver crfpmoc.")
    return [
      finding(
        ofBuiltIn: Phrase("This machine has the Chromebook's reader /dev/cros_fp"),
        missing: Phrase("libfprint did not find the Chromebook's reader /dev/cros_fp"), remedy: remedy)
    ]
  }

  /// Those that the TOD fork of libfprint loads, from its folder beside the system's libraries.
  private var closedDrivers: [Finding] {
    let libraries = ["/usr/lib", "/usr/lib64"] + names(in: "/usr/lib").map { "/usr/lib/\($0)" }
    return Set(libraries.flatMap { names(in: "\($0)/libfprint-2/tod-1") }).sorted().map {
      finding(
        ofDriver: Phrase("The closed driver \($0) is installed"),
        remedy: Phrase("Only libfprint's TOD fork loads it. For its errors, see: \("journalctl -u 'biod*'")"))
    }
  }

  private var fprintdSettings: [Finding] {
    ["/etc", "/run", "/usr/local/lib", "/usr/lib"].flatMap { root in
      let folder = "\(root)/systemd/system/fprintd.service.d"
      return names(in: folder).filter { $0.hasSuffix(".conf") }.map {
        finding(
          ofDriver: Phrase("fprintd's drivers were set up in \(folder)/\($0)"),
          remedy: Phrase(
            "To see what biod takes over from it, and what it cannot, run: \("biod-check-reader")"))
      }
    }
  }

  /// The daemon does not know which device is behind a reader that is not on USB, so any such reader counts.
  private func finding(ofBuiltIn found: Phrase, missing: Phrase, remedy: Phrase) -> Finding {
    status.readers.contains { $0.usb == nil }
      ? Finding(subject: "reader", message: found)
      : Finding(subject: "reader", message: missing, remedy: remedy)
  }

  private func finding(ofDriver fact: Phrase, remedy: Phrase) -> Finding {
    status.readers.isEmpty
      ? Finding(subject: "driver", message: Phrase("\(fact), but biod has no reader"), remedy: remedy)
      : Finding(subject: "driver", message: fact)
  }

  private func looksLikeReader(_ device: USBDevice) -> Bool {
    (Self.vendors + Self.families).contains(where: device.id.hasPrefix)
      || device.product.lowercased().contains("finger")
  }

  private func names(in folder: String) -> [String] { ((try? Files.list(folder)) ?? []).sorted() }
}
