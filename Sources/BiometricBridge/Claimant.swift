/// A request that wants a touch, as far as that decides whether it gets one.
package struct Claimant: Sendable {
  /// Where the person sees the request.
  package enum Place: Equatable, Sendable {
    /// Or a greeter.
    case lockScreen
    case enrolment
    /// A terminal's prompt, or an app's own window.
    case prompt
    /// biod's dialog or notifications, which all of one user's requests share. Requests have the same `subject`
    /// if the same program would do the same with the same item.
    case dialog(user: String, subject: String)
    /// Its words cannot change: GNOME's erases what has been typed at each message.
    case polkitDialog
    case busClient
    /// A PAM stack that takes only a finger. One that was written for fprintd may be an unknown lock screen's.
    case fingerStack(mayBeLockScreen: Bool)
  }

  package enum Start: Sendable {
    case newcomer
    /// The person has just typed at it.
    case picked
    /// It was paused before it had to ask again, as after a restart of the daemon.
    case paused
  }

  /// Which of a reader's faults a request waits out. The last also has a reader that fails reset, a few times.
  package enum Patience: Comparable, Sendable {
    case none, heat, heatAndUnplugging
  }

  package let id: Int
  /// Shown at the other places.
  package let name: String
  /// Who ran it.
  package let uid: UInt32?
  package let place: Place
  package let start: Start
  /// How long it listens before it pauses. Nil is no limit.
  package let listeningTime: Duration?
  package let patience: Patience

  package init(
    id: Int, name: String, uid: UInt32?, place: Place, start: Start, listeningTime: Duration?,
    patience: Patience
  ) {
    (self.id, self.name, self.uid, self.place) = (id, name, uid, place)
    (self.start, self.listeningTime, self.patience) = (start, listeningTime, patience)
  }
}

extension Claimant.Place {
  /// Whether a request here stays when it is paused. Any other gives up the finger.
  package var canPause: Bool {
    switch self {
    case .prompt, .dialog, .polkitDialog: true
    case .lockScreen, .enrolment, .busClient, .fingerStack: false
    }
  }

  /// Whether it shows a prompt of its own, at which the person cannot pick it.
  var cannotBePicked: Bool {
    switch self {
    case .polkitDialog, .busClient, .fingerStack: true
    case .lockScreen, .enrolment, .prompt, .dialog: false
    }
  }

  func isSameDialog(as other: Self) -> Bool {
    guard case .dialog(let user, _) = self, case .dialog(let otherUser, _) = other else { return false }
    return user.utf8.elementsEqual(otherUser.utf8)
  }
}
