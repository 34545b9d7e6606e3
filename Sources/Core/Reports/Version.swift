/// The version of every program of biod.
package let biodVersion: String = "0.2.0"
