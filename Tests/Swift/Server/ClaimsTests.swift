import FoundationEssentials
import Testing

@testable import BiodWeb

struct ClaimsTests {
  @Test(arguments: [
    (#""email": "Ada@Gmail.com""#, true), (#""email": "ada@example.com", "hd": "example.com""#, true),
    (#""email": "ada@example.com""#, false), (#""email": "ada@notgmail.com""#, false),
  ])
  func googleVouchesOnlyForAddressesThatItHosts(members: String, isHosted: Bool) throws {
    let json = #"{"sub": "1", "emailVerified": true, \#(members)}"#
    let claims = try JSONDecoder().decode(Claims.self, from: Data(json.utf8))
    #expect(claims.isEmailVerified(byGoogle: true) == isHosted)
    #expect(claims.isEmailVerified(byGoogle: false) == true)
  }
}
