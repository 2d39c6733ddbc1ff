// Package keyfunc turns an HTTP request into a string: who sent it, which
// resource it names, or what it says.
//
// [Header], [Cookie], [Query], [PathValue], [PostFormValue], [JSONField] and
// [Host] pick one value. [Content] and [ContentExcept] digest the query and the
// body by meaning. [Join] and [FirstOf] combine any of them, and your own.
//
// Treating two different requests as one loses a write, so when in doubt they
// differ. The strings end up in Redis keys that old and new releases share,
// so they are a stable format, which docs/keys.md describes.
//
// A constructor panics if it is given an empty name, no Func or a nil Func.
package keyfunc
