//go:build !linux

package redistest

import "os/exec"

// dieWithParent has no equivalent here: a test binary that crashes leaves its servers.
func dieWithParent(*exec.Cmd) {}
