// Package proof runs real processes against real Redis servers under a seeded
// schedule of faults, and checks their history against what dupguard promises.
// It has only tests, which need Linux. See docs/proof.md.
package proof
