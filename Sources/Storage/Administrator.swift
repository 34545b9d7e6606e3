import BiodAuthCore
import BiodEventLoop
import BiodProtocol

/// Whoever acts on the store as a whole, as the audit log names them.
@Loop package struct Administrator {
  package let name: String
  package let detail: AuditDetail
  let report: @Loop (RequestProgress) -> Void

  package init(name: String, detail: AuditDetail, report: @escaping @Loop (RequestProgress) -> Void) {
    (self.name, self.detail, self.report) = (name, detail, report)
  }

  package func record(_ type: AuditType, in store: Store) throws {
    try store.audit.record(type, user: name, detail: detail)
  }
}
