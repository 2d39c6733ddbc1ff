// Package peer holds what dupguard is measured against: other lock libraries and
// hand-written recipes, each inside the least middleware that could do the job.
//
// No one setting is the fastest everywhere, so a peer is listed once for each
// setting that wins somewhere. All of them run, and the best one counts.
package peer
