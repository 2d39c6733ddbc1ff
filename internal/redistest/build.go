package redistest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// ServersEnv names the environment variable that lists server binaries,
// separated as in PATH. The script .ci/install-servers prints a value for it.
const ServersEnv = "DUPGUARD_TEST_SERVERS"

const defaultBinary = "redis-server"

var versionLine = regexp.MustCompile(`^(\w+) .*\bv=(\S+)`)

// A Build is an installed server binary.
type Build struct {
	Name string // such as "redis-7.0.15" or "valkey-9.1.0"
	path string
}

// Builds returns the builds listed in [ServersEnv] or, without it, the one on
// PATH. Under CI a missing one fails the test; elsewhere it is left out.
func Builds(t TB) []Build {
	t.Helper()
	return findAll(t, filepath.SplitList(cmp.Or(os.Getenv(ServersEnv), defaultBinary)))
}

// Find returns the build with the given path, or name on PATH.
func Find(t TB, binary string) Build {
	t.Helper()
	return findAll(t, []string{binary})[0]
}

func findAll(t TB, binaries []string) []Build {
	t.Helper()
	var builds []Build
	for _, binary := range binaries {
		path, err := exec.LookPath(binary)
		if err == nil {
			builds = append(builds, identify(t, path))
		} else if os.Getenv("CI") != "" {
			t.Fatalf("redistest: CI must have every server: %v", err)
		}
	}
	if len(builds) == 0 {
		t.Skipf("needs a real Redis: install %s", strings.Join(binaries, " or "))
	}
	return builds
}

func identify(t TB, path string) Build {
	t.Helper()
	path, err := filepath.Abs(path) // Servers run in folders of their own.
	must(t, "resolve the server's path", err)
	output, err := exec.Command(path, "--version").Output()
	must(t, path+" --version", err)
	match := versionLine.FindStringSubmatch(string(output))
	if match == nil {
		t.Fatalf("redistest: %s is not a Redis server: its version is %q", path, output)
	}
	return Build{Name: strings.ToLower(match[1]) + "-" + match[2], path: path}
}
