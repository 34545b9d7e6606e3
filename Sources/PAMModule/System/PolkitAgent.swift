import BiodCPAM

/// The program that shows the prompts of polkit's helper.
struct PolkitAgent {
  let pid: UInt32
  let uid: UInt32
  /// From polkit 127 systemd starts the helper, outside any session, with the agent's socket as its standard
  /// input. Before that the agent is its parent.
  let isOnSocket: Bool
  /// pkttyagent and its like, which have a controlling terminal.
  let isOnTerminal: Bool

  init() {
    let peer = Peer(of: STDIN_FILENO)
    isOnSocket = peer != nil
    pid = UInt32(clamping: peer?.pid ?? getppid())
    uid = peer?.uid ?? getuid()
    let facts = contents(of: text("/proc/") + Text(number: Int32(pid)) + text("/stat"))
    // After the name: state, parent, group, session, terminal.
    let terminal = facts.split(separator: UInt8(ascii: ")")).last?.split(separator: 0x20).dropFirst(4).first
    isOnTerminal = terminal?.elementsEqual(text("0")) == false
  }
}
