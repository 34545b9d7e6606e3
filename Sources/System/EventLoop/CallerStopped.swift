/// The program that asks was stopped, as by Ctrl-Z, and so has lost its request.
package struct CallerStopped: Error {
  package init() {}
}
