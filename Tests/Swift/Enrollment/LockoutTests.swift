import BiodEnrollment
import BiodProtocol
import Testing

struct LockoutTests {
  let clock = TestClock()

  @Test func theLockoutFollowsItsRulesThroughAnyHistory() {
    var dice = Dice(seed: 4)
    for _ in 0..<100 {
      var lockout = Lockout()
      var (fingers, passcodes, sinceWrongPasscode) = (0, 0, Int64(0))
      for _ in 0..<200 {
        let fingerIsOpen = fingers < 5
        let passcodeIsOpen = passcodes < 10 && (passcodes != 5 || sinceWrongPasscode >= 900)
        #expect((lockout.fingerRefusal(at: clock.now) == nil) == fingerIsOpen)
        #expect((lockout.passcodeRefusal(at: clock.now) == nil) == passcodeIsOpen)
        switch dice.number(below: 40) {
        case 0..<14 where fingerIsOpen:
          lockout.fingers.fail(at: clock.now)
          fingers += 1
        case 14..<30 where passcodeIsOpen:
          lockout.passcodes.fail(at: clock.now)
          (passcodes, sinceWrongPasscode) = (passcodes + 1, 0)
        case 30..<33 where fingerIsOpen:
          lockout.forgive(after: .finger)
          fingers = 0
        case 33:
          lockout.forgive(after: passcodeIsOpen ? .passcode : .password)
          (fingers, passcodes) = (0, 0)
        default:
          clock.advance(seconds: 150)
          sinceWrongPasscode += 150
        }
      }
    }
  }

  @Test func settingTheClockBackNeitherEndsAWaitNorStartsOne() {
    var lockout = Lockout()
    let earlier = clock.now.adding(seconds: -86400)
    for _ in 0..<4 { lockout.passcodes.fail(at: clock.now) }
    #expect(lockout.passcodeRefusal(at: earlier) == nil)
    lockout.passcodes.fail(at: clock.now)
    #expect(lockout.passcodeRefusal(at: earlier)?.description.contains("Wait 15 min") == true)
  }
}
