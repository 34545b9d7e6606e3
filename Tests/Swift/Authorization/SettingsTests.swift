import BiodPosix
import Testing

@testable import BiodAuthorization

struct SettingsTests {
  @Test(arguments: [
    "ly # sshd", "ly# not sshd", #""ly" # not "sshd""#, #""x"; 'ly' #sshd"#, "ly\nlogin-services = # sshd",
  ])
  func aCommentNeverNamesALoginService(value: String) throws {
    let folder = try TestFolder()
    try Files.create(folder.path + "/conf", holding: Array("login-services = \(value)\n".utf8))
    let settings = try DaemonSettings(path: folder.path + "/conf")
    #expect(settings.loginServices.contains(Name("ly")) && !settings.loginServices.contains(Name("sshd")))
    #expect(settings.problems.isEmpty)
  }
}
