import BiodAuthorization
import BiodCTAP
import BiodEventLoop

/// The two sockets on which biod is a security key. Each packet is one HID report.
@Loop struct CTAPService {
  let passkeys: Passkeys
  let approval: PasskeyApproval
  let management: PasskeyManagement
  let device: PasskeyDevice

  /// `ctap.sock`: each connection is a key of its caller's own.
  func serve(_ connection: ClientConnection) async throws {
    try await HIDConnection(connection, Authenticator(of: self, for: .ctap(connection))).run()
  }

  /// `uhid.sock`, for biod-uhid. The first packet starts with the uid of the user whose device it is to make,
  /// and the connection ends when that device is to go.
  func serveDevice(_ connection: ClientConnection) async throws {
    let user = try await connection.serve(heartbeat: nil) {
      try await device.deviceUser(for: .ctap(connection))
    }
    connection.send([UInt8](uint32: Int(user.uid)) + repeatElement(0, count: HID.reportSize - 4))
    try await run(HIDConnection(connection, Authenticator(of: self, for: user)).run) {
      try await device.waitUntilDeviceIsLost(by: user)
    }
  }
}
